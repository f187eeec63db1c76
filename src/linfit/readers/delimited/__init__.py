"""Delimited text: its dialect, the location of its table, and the classification of its rows."""
