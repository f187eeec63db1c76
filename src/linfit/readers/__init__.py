"""Readers turn bytes into batches of rows: delimited text, workbooks, JSON, Parquet and arrays."""
