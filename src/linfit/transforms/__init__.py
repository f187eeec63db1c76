"""Turns batches of rows into points.

A cell that cannot be parsed is marked and not rejected, because only the filters in `prepare` know
whether its row matters.
"""
