"""Least squares: exact sums, the fitted line, inference and prediction. There is no I/O here."""
