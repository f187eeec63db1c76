"""The fit that the user requested, before its names are resolved against a table."""

from collections.abc import Iterable
from typing import NamedTuple

from linfit.expressions.parser import extract_names
from linfit.fitting.model_spec import ModelSpec
from linfit.planning.conditions import parse_comparisons


class FitRequest(NamedTuple):
    model: ModelSpec = ModelSpec()
    x: str | None = None
    ys: tuple[str, ...] = ()
    x_index: bool = False
    # The column or formula of the weights or the sigmas, depending on the model.
    weights: str | None = None
    sigma_x: str | None = None
    by: str | None = None
    pool: bool = False
    where: tuple[str, ...] = ()
    drop: tuple[int, ...] = ()
    keep: tuple[str, ...] = ()
    fill: tuple[str, ...] = ()
    x_range: tuple[str, str] | None = None
    per: str | None = None
    skip_bad: bool = False
    allows_sentinels: bool = False  # Set by --na none.
    command: str = "linfit fit"  # The command line, for messages that suggest an addition to it.
    is_python_call: bool = False  # If set, messages name keywords and indexes.

    @property
    def names(self) -> tuple[str, ...]:
        """The column names that occur in -x and -y."""
        ends = (end for text in self.ys for end in text.split("..") if end)
        return _extract_names([self.x, *ends])

    @property
    def other_names(self) -> tuple[str, ...]:
        compared = (
            comparison.name for text in self.where for comparison in parse_comparisons(text)
        )
        sigmas = (text.rpartition("=")[2] for text in (self.weights, self.sigma_x) if text)
        return _extract_names(
            [self.by, self.model.season, *self.keep, *self.fill, *compared, *sigmas]
        )


def _extract_names(texts: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(
        name for text in texts if text is not None for name in extract_names(text) or [text]
    )
