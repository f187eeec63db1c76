"""The grammars of numbers, dates and units, and the parser that applies them to columns."""

import codecs

UNCACHED_FORMULA = "#FORMULA!"  # In a sheet's text, this marks a formula that has no cached result.
UNDECODED = "\ufdd0"  # This non-character replaces bytes that are invalid in the encoding.

DECODING_ERRORS = "linfit"  # The name of the error handler that substitutes UNDECODED.
codecs.register_error(DECODING_ERRORS, lambda error: (UNDECODED, getattr(error, "end", 0)))
