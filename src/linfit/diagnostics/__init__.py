"""Residual diagnostics: robust standard errors, model selection and specification tests."""

SIGNIFICANCE_LEVEL = 0.01  # A test fails if its p-value is below this.
