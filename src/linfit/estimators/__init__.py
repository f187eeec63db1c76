"""Estimators other than least squares, and the searches for segments."""
