"""JSON Lines, and the tables within a JSON document. A number is the decimal that was written."""
