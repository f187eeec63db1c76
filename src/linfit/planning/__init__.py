"""Resolves the names, units and time axis of a request against a table."""
