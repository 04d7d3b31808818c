"""Explanations + people -> ratings."""
