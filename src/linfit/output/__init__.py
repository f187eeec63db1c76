"""Renders results as text: tables, JSON, CSV and notices."""
