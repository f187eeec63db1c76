"""The grammar of dates and times, and the inference of a column's date format."""
