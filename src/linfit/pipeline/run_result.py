"""All the fits of one run, with the notices that concern them together."""

from collections.abc import Sequence
from typing import NamedTuple

from linfit.errors import format_list
from linfit.fitting.model_spec import ModelSpec
from linfit.fitting.sums import Sums
from linfit.notices import Notice
from linfit.pipeline.fit import FitResult
from linfit.pipeline.point_set import Timescale


class DisplayNames(NamedTuple):
    """The names of the run's inputs and quantities, as they are displayed."""

    sources: Sequence[str] = ()
    x: str = "x"
    ys: Sequence[str] = ("y",)
    weights: str | None = None
    sigma_x: str | None = None
    label_heading: str | None = None  # What distinguishes several fits. None for a single fit.
    x_unit: str | None = None  # The unit of the x column.
    y_unit: str | None = None
    x_is_formula: bool = False  # False for a formula of time.
    y_is_formula: bool = False
    propagated: Sequence[str] = ()  # The formulas through which sigmas are propagated.
    kept: Sequence[str] = ()
    series_labels: Sequence[str] = ()  # The label of each y of each input.

    @property
    def y(self) -> str:
        return format_list(self.ys, 6)


class RunResult(NamedTuple):
    model: ModelSpec
    fits: Sequence[FitResult]
    total_sums: Sums  # Of every point that was read, including those outside --steepest.
    timescale: Timescale = Timescale()
    names: DisplayNames = DisplayNames()
    warnings: Sequence[Notice] = ()  # They are shown in every output format.
    remarks: Sequence[Notice] = ()  # They are shown only below a table.
    error_notices: Sequence[Notice] = ()  # They name the methods behind the intervals.

    @property
    def has_several_fits(self) -> bool:
        """Whether the options allow for several fits, however many there are."""
        return self.names.label_heading is not None

    @property
    def robust_error_notices(self) -> Sequence[Notice]:
        """The error notices if any errors are robust, which even CSV output must report."""
        is_robust = any(fit.line and fit.line.robust for fit in self.fits)
        return self.error_notices if is_robust else ()

    @property
    def point_count(self) -> int:
        return sum(fit.n for fit in self.fits)
