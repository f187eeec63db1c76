"""Reads workbooks. A child process converts their sheets to text."""
