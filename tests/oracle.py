"""The expected results, computed with pandas, statsmodels and SciPy.

`settings` maps option names, without their dashes, to values.
"""

from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import optimize, stats

DAYS_IN = {"day": 1, "week": 7}
FORMULAS = {"sqrt(dose)": lambda rows: np.sqrt(rows.dose), "y^2": lambda rows: rows.y**2}


def compute_x(rows, settings):
    """Return x in data units."""
    if settings.get("x-index"):
        return rows.line - 1.0
    name = settings["x"]
    return FORMULAS[name](rows) if name in FORMULAS else rows[name]


def filter_rows(rows, settings):
    """Return the rows that the options keep. `rows` has NaN for each cell without a number."""
    rows = rows.assign(typed_x=compute_x(rows, settings))
    if "fill" in settings:
        rows["batch"] = rows.batch.ffill()
    if "lines" in settings:
        rows = rows[rows.line <= int(settings["lines"].lstrip(":"))]
    if "drop" in settings:
        rows = rows[rows.line != settings["drop"]]
    if "where" in settings:
        rows = rows[rows.qc == "ok"]
    if "x-range" in settings:
        rows = rows[rows.typed_x.between(*settings["x-range"])]
    return rows


def build_points(rows, y_name, settings):
    """Return x, y and the weight w on the fitted scale, with each point's season."""
    log = settings.get("log", "")
    typed_y = FORMULAS[y_name](rows) if y_name in FORMULAS else rows[y_name]
    points = rows.assign(typed_y=typed_y, y_column=y_name, w=1.0).dropna(subset="typed_y")
    if "sigma" in settings:
        sigma = points.err if settings["sigma"] == "y=err" else float(settings["sigma"][2:])
        points["w"] = (sigma / points.typed_y if "y" in log else sigma) ** -2
    if "weights" in settings:
        points["w"] = points.weight if settings["weights"] == "weight" else 1 / points.typed_x
    if "sigma-x" in settings:
        points["x_sigma"] = points.x_err / points.typed_x if "x" in log else points.x_err
    if "season" in settings:
        is_calendar = settings["season"] == "weekday"
        points["season"] = points.day.dt.day_of_week if is_calendar else points.batch
    return points.assign(y=np.log(points.typed_y) if "y" in log else points.typed_y)


def to_fitted_scale(typed_x, settings, origin):
    if settings.get("x") == "day":
        return (typed_x - origin) / pd.Timedelta(days=DAYS_IN[settings.get("per", "day")])
    return np.log(typed_x) if "x" in settings.get("log", "") else typed_x


def build_series(tables, settings):
    """Return the points of each fit before any segmentation, and the minimum x of all."""
    parts = [
        build_points(filter_rows(rows, settings), name, settings)
        for rows in tables
        for name in settings["y"]
    ]
    origin = min(part.typed_x.min() for part in parts)
    parts = [pd.concat(parts, ignore_index=True)] if settings.get("pool") else parts
    parts = [part.assign(x=to_fitted_scale(part.typed_x, settings, origin)) for part in parts]
    if "by" in settings:
        parts = [part[part.site == site] for part in parts for site in tables[0].site.unique()]
    return parts, origin


def find_steepest_window(points, length):
    """York's weights depend on the slope, so the search does not use them."""

    def slope(run):
        return np.polyfit(run.x, run.y, 1, w=None if "x_sigma" in run else np.sqrt(run.w))[0]

    values = np.unique(points.x)
    runs = [points[points.x.between(*bounds)] for bounds in zip(values, values[length - 1 :])]
    steepest = max(runs, key=slope)
    steepest.attrs["run_count"] = len(runs)
    return steepest


class ReferenceLine:
    """The line of some points. `levels` has one intercept, or one for each season."""

    def __init__(self, points, settings):
        self.points, self.settings = points, settings
        self.method = "york" if "sigma-x" in settings else settings.get("method", "least-squares")
        self.seasons = points.season if "season" in settings else pd.Series(0, points.index)
        self.slope = getattr(self, "_" + self.method.replace("-", "_"))()
        if self.method == "least-squares":
            self.levels = self.result.params.drop("x")
        else:
            self.levels = self._levels()
        self.intercept = self.levels.mean() if len(self.levels) else 0.0

    @cached_property
    def result(self):
        """The statsmodels result."""
        design = pd.get_dummies(self.seasons, dtype=float).assign(x=self.points.x)
        if self.settings.get("through-origin"):
            design = design[["x"]]
        known = {"cov_type": "fixed scale"} if "sigma" in self.settings else {}
        return sm.WLS(self.points.y, design, self.points.w).fit(**known)

    def at(self, x, season=None):
        return self.levels.get(season, self.intercept) + self.slope * x

    def stderr_at(self, x, season=None):
        """Return the OLS standard error of the fitted value."""
        row = pd.Series(1 / max(len(self.levels), 1), self.levels.index)
        if season in self.levels:
            row = pd.Series(self.levels.index == season, self.levels.index, float)
        row = np.r_[row, x]
        return np.sqrt(row @ self.result.cov_params().to_numpy() @ row)

    @property
    def fitted(self):
        levels = self.seasons.map(self.levels) if len(self.levels) else 0
        return levels + self.slope * self.points.x

    @property
    def studentized(self):
        model = self.result.model
        return sm.OLS(model.wendog, model.wexog).fit().get_influence().resid_studentized_external

    def _levels(self):
        heights = self.points.y - self.slope * self.points.x
        if self.method == "york":
            return pd.Series([np.average(heights, weights=self._york_weights(self.slope))])
        return heights.groupby(self.seasons).agg("mean" if self.method == "deming" else "median")

    def _least_squares(self):
        return self.result.params["x"]

    def _steps(self):
        """Return the differences between each two points of one season."""
        for _, subset in self.points.groupby(self.seasons):
            for (x1, y1), (x2, y2) in combinations(zip(subset.x, subset.y), 2):
                yield x2 - x1, y2 - y1

    def _theil_sen(self):
        return np.median([dy / dx for dx, dy in self._steps() if dx])

    def _passing_bablok(self):
        slopes = [dy / dx if dx else np.inf for dx, dy in self._steps() if abs(dx + dy) > 1e-12]
        slopes = np.sort(slopes)
        shift = np.sum(slopes < -1)
        return (slopes[(len(slopes) - 1) // 2 + shift] + slopes[len(slopes) // 2 + shift]) / 2

    def _deming(self):
        """Return the first principal axis, after scaling both errors to the same size."""
        scale = np.sqrt(self.settings.get("error-ratio", 1))
        across, up = np.linalg.eigh(np.cov(self.points.x, self.points.y / scale))[1][:, -1]
        return scale * up / across

    def _york_weights(self, slope):
        return 1 / (1 / self.points.w + (slope * self.points.x_sigma) ** 2).to_numpy()

    def _york(self):
        x, y = self.points.x.to_numpy(), self.points.y.to_numpy()

        def chi_squared(slope):
            w, heights = self._york_weights(slope), y - slope * x
            return w @ (heights - np.average(heights, weights=w)) ** 2

        guess = stats.linregress(x, y).slope
        return optimize.minimize_scalar(chi_squared, (0.9 * guess, 1.1 * guess), tol=1e-12).x
