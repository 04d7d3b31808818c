"""Estimators and numerical solvers. They take arrays and know nothing of the report."""
