"""Turns inputs into fits in four steps: accumulate, group, fit and diagnose."""
