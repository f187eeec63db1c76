"""Every combination of origin, weighting and log, through the commands, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from support import format_csv, run_failing, run_fit, run_json

WEIGHTINGS = [
    [],
    ["--weights", "w"],
    ["--weights", "1/x"],
    ["--weights", "1/x^2"],
    ["--sigma", "w"],
]


class Problem:
    def __init__(self, origin, weighting, log):
        rng = np.random.default_rng([origin, len(log), WEIGHTINGS.index(weighting)])
        x = rng.uniform(1, 20, 25).round(3)
        y = (3 + 0.8 * x + rng.normal(0, 0.7, 25)).round(4)
        w = rng.uniform(0.3, 2, 25).round(2)
        self.data = format_csv("x,y,w", x, y, w)
        self.options = [
            *["--errors", "independent"],
            *weighting,
            *["--through-origin"] * origin,
            *(["--log", log] if log else []),
        ]
        self.origin, self.log, self.is_sigma = origin, log, "--sigma" in weighting
        self.power = {"1/x": 1, "1/x^2": 2, "w": None}[weighting[1]] if weighting else 0
        if self.is_sigma:
            self.weights = (y / w) ** 2 if "y" in log else w**-2
        else:
            self.weights = w if self.power is None else x ** -float(self.power)
        self.y = np.log(y) if "y" in log else y
        self.design = self.build_design(x)
        settings = {"cov_type": "fixed scale", "use_t": False} if self.is_sigma else {}
        self.truth = sm.WLS(self.y, self.design, self.weights).fit(**settings)

    def build_design(self, x):
        x = np.log(x) if "x" in self.log else np.asarray(x, float)
        return x[:, None] if self.origin else np.c_[np.ones(len(x)), x]

    def to_data_units(self, y):
        return np.exp(y) if "y" in self.log else y


@pytest.fixture(
    params=[(o, w, log) for o in (False, True) for w in WEIGHTINGS for log in ("", "x", "y", "xy")],
    ids=str,
)
def problem(request):
    return Problem(*request.param)


def approximate(expected):
    return pytest.approx(expected, rel=1e-8, abs=1e-300)


def test_fit_agrees_with_statsmodels(problem):
    actual, truth = run_fit(problem.data, *problem.options), problem.truth
    for name, index in [("slope", -1), ("intercept", 0)][: 2 - problem.origin]:
        statistics = [actual[name + suffix] for suffix in ("", "_stderr", "_low", "_high")]
        assert statistics == approximate(
            [truth.params[index], truth.bse[index], *truth.conf_int()[index]]
        )
    assert actual["p_value"] == approximate(truth.pvalues[-1])
    assert actual["r_squared"] == approximate(truth.rsquared)
    assert actual["df"] == truth.df_resid
    assert actual["chi_squared"] == (approximate(truth.ssr) if problem.is_sigma else None)
    covariance = np.cov(problem.design[:, -1], problem.y, aweights=problem.weights)
    assert actual["r"] == approximate(
        covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    )
    if problem.origin:
        assert (actual["intercept"], actual["intercept_stderr"]) == (0, None)


def test_prediction_agrees_with_statsmodels(problem):
    actual = run_json(
        "predict", "--at", 7, "--at", 30, "--at", 9, *problem.options, data=problem.data
    )
    index = np.array([7.0, 30.0, 9.0])
    weights = index ** -float(problem.power or 0)
    truth = problem.truth.get_prediction(problem.build_design(index), weights=weights)
    for record, mean, band, single in zip(
        actual, truth.predicted_mean, truth.conf_int(), truth.conf_int(obs=True), strict=True
    ):
        assert [record[name] for name in ("y", "mean_low", "mean_high")] == approximate(
            list(problem.to_data_units(np.r_[mean, band]))
        )
        bounds = [record["y_low"], record["y_high"]]
        if problem.power is None:
            assert bounds == [None, None]
            assert "not known" in record["notes"][0]
        else:
            assert bounds == approximate(list(problem.to_data_units(single)))
    assert [record["extrapolated"] for record in actual] == [False, True, False]


def test_calibration_is_the_prediction_error_over_the_slope(problem):
    options = ["--from-y", 11, "--replicates", 3, *problem.options]
    [actual], truth = run_json("predict", *options, data=problem.data), problem.truth
    slope, intercept = truth.params[-1], 0 if problem.origin else truth.params[0]
    x = ((np.log(11) if "y" in problem.log else 11) - intercept) / slope
    entered = np.exp if "x" in problem.log else np.asarray
    assert actual["x"] == approximate(entered(x))
    if problem.power is None:
        assert actual["x_low"] is None
        return
    of_line = truth.get_prediction(problem.build_design([entered(x)])).var_pred_mean[0]
    stderr = np.sqrt(of_line + truth.scale * entered(x) ** problem.power / 3) / abs(slope)
    assert actual["x_stderr"] == approximate(stderr * (entered(x) if "x" in problem.log else 1))
    half = stats.t.ppf(0.975, truth.df_resid) * stderr
    assert [actual["x_low"], actual["x_high"]] == approximate(list(entered([x - half, x + half])))


def test_residuals_agree_with_statsmodels(problem):
    actual = run_json("residuals", *problem.options, data=problem.data)
    roots = np.sqrt(problem.weights)
    influence = sm.OLS(problem.y * roots, problem.design * roots[:, None]).fit().get_influence()
    expected = {
        "line": np.arange(2, 27),
        "fitted": problem.truth.fittedvalues,
        "residual": problem.truth.resid,
        "leverage": influence.hat_matrix_diag,
        "studentized": influence.resid_studentized_external,
        "cooks_distance": influence.cooks_distance[0],
        "loo_residual": influence.resid_press / roots,
    }
    for name, values in expected.items():
        assert [row[name] for row in actual] == approximate(list(values)), name


def test_undefined_diagnostics_are_null():
    exact = run_json("residuals", data="1,0.3\n2,0.6\n3,0.9\n4,1.2\n")
    assert {(row["residual"], row["studentized"], row["cooks_distance"]) for row in exact} == {
        (0, None, None)
    }
    lever = run_json("residuals", data="1,1\n1,2\n1,4\n9,3\n")[-1]
    assert (lever["leverage"], lever["loo_residual"], lever["studentized"]) == (1, None, None)
    outlier = run_json("residuals", data="1,1\n2,2\n3,7\n4,4\n5,5\n")[2]
    assert (outlier["loo_residual"], outlier["studentized"]) == (4, None)


@pytest.mark.parametrize(
    ("row", "options", "words"),
    [
        ("2,5,-1", "--weights w", "negative"),
        ("2,5,0", "--sigma w", "sigma"),
        ("2,5,1e-200", "--sigma w", "range of a double"),
        ("-1,5,1", "--weights 1/x", "1/x"),
        ("-2,5,1", "--weights 1/x^2", "1/x^2"),
        ("0,5,1", "--log x", "logarithm"),
        ("2,-5,1", "--log xy", "logarithm"),
    ],
)
def test_value_outside_the_domain_is_reported_with_its_line(row, options, words):
    data = f"x,y,w\n1,3,1\n{row}\n3,7,1\n4,8,1\n"
    message = run_failing(data, *options.split())
    assert "line 3" in message
    assert words in message
    result = run_fit(data, *options.split(), "--skip-bad")
    assert (result["n"], result["skipped"]) == (3, 1)


@pytest.mark.parametrize("options", ["--log x", "--log xy", "--weights 1/x", "--through-origin"])
def test_options_that_need_a_true_zero_reject_dates(options):
    assert "true zero" in run_failing("d,v\n2027-01-01,1\n2027-01-02,2\n", *options.split())


def test_groups_have_separate_row_counts_and_one_origin():
    data = (
        "g,d,v\nNone,2027-01-03,NA\n,2027-01-02,2\n,2027-01-04,6\nb,2027-01-01,1\n"
        "b,2027-01-02,2\nb,2027-01-09,0\nb,2027-01-03,\n"
    )
    actual = run_fit(data, "--by", "g", "--x-range", "..2027-01-04")
    names = ("group", "n", "skipped", "excluded", "slope", "intercept", "x_origin")
    assert [tuple(item[name] for name in names) for item in actual] == [
        ("None", 0, 1, 0, None, None, "2027-01-01"),
        ("", 2, 0, 0, 2, 0, "2027-01-01"),
        ("b", 2, 1, 1, 1, 1, "2027-01-01"),
    ]
    assert "No line was fitted" in actual[0]["notes"][0]


def test_no_group_can_be_fitted():
    assert "no group" in run_failing("g,x,y\na,1,2\nb,2,3\n", "--by", "g")


def test_dates_in_predictions_and_residuals():
    data = "d,v\n2027-03-01,40\n2027-03-03,34\n2027-03-08,19\n"
    [ahead] = run_json("predict", "--at", "2027-03-11", "--per", "week", data=data)
    assert (ahead["x"], ahead["y"], ahead["extrapolated"]) == ("2027-03-11", 10, True)
    assert run_json("predict", "--from-y", 0, data=data)[0]["x"] == "2027-03-14T08:00:00"
    assert [(row["x"], row["fitted"]) for row in run_json("residuals", data=data)][1] == (
        "2027-03-03",
        34,
    )
