"""Ratings -> report."""
