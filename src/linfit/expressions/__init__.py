"""Formulas: their parser, their functions and their evaluation on columns."""
