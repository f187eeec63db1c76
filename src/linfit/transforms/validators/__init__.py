"""Validators of whole columns, which verify on every batch what the sample suggested."""
