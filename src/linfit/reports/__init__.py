"""The reports that commands compute from a fit."""
