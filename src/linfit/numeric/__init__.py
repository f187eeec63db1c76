"""Exact arrays, rounding and distributions."""
