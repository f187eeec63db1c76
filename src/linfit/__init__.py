"""Fit a straight line, exactly.

>>> import linfit
>>> linfit.fit([0.1, 0.2, 0.3], [0.3, 0.6, 0.9]).slope
3.0
"""

from linfit.errors import LinfitError
from linfit.version import __version__
lazy from linfit.api import Fit, Moments, fit

__all__ = ["Fit", "LinfitError", "Moments", "__version__", "fit"]
