"""Notices: structured remarks on a result. `output/notices.py` has their text."""

from enum import Enum, auto
from typing import Any


class NoticeCode(Enum):
    LABELLED = auto()

    # Reading
    EXCLUDED_ROWS = auto()
    UNMATCHED_DROP = auto()
    EMPTY_FILE = auto()
    NO_HEADER = auto()
    EXTRA_HEADER_LINE = auto()
    NUMBERS_ABOVE_TABLE = auto()
    FOLLOWING_TABLE = auto()
    BLANK_TIME = auto()
    TIME_REVERSAL = auto()
    UNUSED_TIME_COLUMN = auto()
    DATE_RANGE = auto()
    TIMESTAMP_RANGE = auto()
    TIME_RANGE = auto()
    DATES_WITHOUT_YEAR = auto()
    COLUMN_UNIT = auto()
    WEIGHTS_BY_POSITION = auto()
    SIMILAR_GROUPS = auto()
    SIMILAR_LABEL = auto()
    UNMATCHED_LABEL = auto()

    # Fitting
    FIT_FAILED = auto()
    LABELLED_FIT_FAILED = auto()
    MORE_FITS_FAILED = auto()
    STEEPEST_WINDOW = auto()
    BONFERRONI_WINDOWS = auto()
    NO_BREAK = auto()
    UNCORRECTED_BREAKS = auto()
    PROFILED_BREAKS = auto()
    THEIL_SEN_HAS_NO_ERRORS = auto()
    THEIL_SEN_TOO_FEW_POINTS = auto()
    PASSING_BABLOK_HAS_NO_ERRORS = auto()
    PASSING_BABLOK_TOO_FEW_POINTS = auto()
    PASSING_BABLOK_MIXED_SIGNS = auto()
    NO_JACKKNIFE = auto()

    # Standard errors and advice
    ROBUST_ERRORS = auto()
    ROBUST_AND_OLS_ERRORS = auto()
    DEFAULT_ERRORS = auto()
    OTHER_FITS_DEFAULT_ERRORS = auto()
    INDEPENDENT_ERRORS_HINT = auto()
    NO_SERIAL_ERRORS = auto()
    ADVICE = auto()
    SHARED_ADVICE = auto()

    # Prediction
    UNEQUAL_VARIANCE = auto()
    ZERO_SLOPE = auto()
    UNBOUNDED_X = auto()
    NO_PREDICTION_INTERVAL = auto()
    NO_RESIDUAL_DF = auto()
    NO_NEW_POINT_ERROR = auto()
    UNKNOWN_NEW_SIGMA = auto()
    UNKNOWN_NEW_WEIGHT = auto()
    UNDEFINED_NEW_WEIGHT = auto()
    UNKNOWN_SEASON = auto()
    HIGHEST_SEASON = auto()
    LOWEST_SEASON = auto()
    CROSSING_BEFORE_DATA = auto()
    CROSSING_WITHIN_DATA = auto()
    DATE_OUT_OF_RANGE = auto()
    NO_DERIVED_INTERVAL = auto()
    NONPOSITIVE_TARGET = auto()
    MISSING_TARGET = auto()
    UNKNOWN_GROUP = auto()
    EXTRAPOLATED = auto()
    REPLICATES_HINT = auto()
    SAMPLE_HINT = auto()

    # Checks
    CHECK_FAILED = auto()
    INFINITE_STATISTIC = auto()
    NO_LINE = auto()
    CHECKS_NEED_LEAST_SQUARES = auto()
    COLLINEAR_POINTS = auto()
    TOO_FEW_POINTS = auto()
    NOT_A_SERIES = auto()
    TOO_FEW_X_FOR_CURVATURE = auto()
    TOO_FEW_X_FOR_LACK_OF_FIT = auto()
    NO_REPLICATES = auto()
    IDENTICAL_REPLICATES = auto()
    CONSTANT_RESIDUAL_SIZE = auto()

    # Calibration
    POOL_HINT = auto()
    NONLINEAR_AMOUNT = auto()
    NO_BACK_CALCULATION = auto()
    LOG_FIT_HAS_NO_LIMITS = auto()
    LIMITS_NEED_LEAST_SQUARES = auto()
    LIMITS_NEED_SLOPE = auto()
    DIN_NOT_APPLICABLE = auto()
    NO_DIN_QUANTITATION = auto()

    # Residuals and plots
    NO_INFLUENCE = auto()
    LOGGED_RESIDUALS = auto()
    OUTLIER_LEGEND = auto()
    TOO_MANY_LINES = auto()
    DISTANT_EXCLUDED_POINTS = auto()
    EMPTY_QUANTILE_PLOT = auto()
    MISSING_GLYPHS = auto()


class Notice:
    """A code with its parameters, which must be hashable so that duplicates can be removed."""

    def __init__(self, code: NoticeCode, **parameters: Any) -> None:
        self.code, self.parameters = code, parameters

    def add_labels(self, *labels: str) -> Notice:
        """Return this notice as it applies to only the fits or files with these labels."""
        return Notice(NoticeCode.LABELLED, labels=labels, notice=self) if any(labels) else self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Notice) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.code, *self.parameters.values()))

    def __repr__(self) -> str:
        return f"Notice({self.code}, **{self.parameters})"
