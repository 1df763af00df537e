import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import dens_opt as do

HALF_LINE = do.Support(0, np.inf)


def test_maximum_entropy_converges_in_l1_at_the_root_of_n():
    found = do.study(
        {"gamma": stats.gamma(3)},
        {"maxent": lambda x: do.maxent(HALF_LINE, do.SampleMoments(x, [lambda x: x, np.log]))},
        sizes=[50, 500, 5000],
        replicates=30,
        metrics="l1",
        rng=0,
    )
    (rate,) = found.rates
    assert rate["rate"] == pytest.approx(-0.5, abs=3 * rate["standard_error"])
    assert rate["standard_error"] < 0.04


def test_the_error_falls_as_the_basis_grows():
    truth, support = stats.beta(2.5, 6), do.Support(0, 1)
    problems = (
        do.Problem(do.Spline(cells=k, degree=1), do.LogLikelihood(truth), [support])
        for k in (16, 32, 64)
    )
    errors = np.array([do.distance(problem.solve(), truth, "l1") for problem in problems])
    assert np.log2(errors[:-1] / errors[1:]) == pytest.approx(2, abs=0.4)


def test_the_table_is_tidy_and_estimators_share_their_samples():
    truths = {
        "old": stats.norm(),
        "new": stats.Normal(),
        "ours": do.maxent(prior=stats.norm()).density,
    }
    found = do.study(
        truths,
        {"mean": np.mean, "twice": lambda x: 2 * np.mean(x)},
        sizes=[400, 100],
        replicates=200,
        metrics={"square": lambda value, truth: value**2},
        rng=1,
    )
    table = pd.DataFrame(found.table)
    assert len(table) == 3 * 2 * 2 * 200 and not found.failures
    wide = table.pivot(index=["truth", "n", "replicate"], columns="estimator", values="error")
    assert np.allclose(wide["twice"], 4 * wide["mean"]) and wide["mean"].is_unique
    means = pd.DataFrame(found.means).set_index(["truth", "estimator", "n"]).sort_index()
    expected = table.groupby(["truth", "estimator", "n"])["error"].agg(["mean", "sem"])
    assert np.allclose(means[["error", "standard_error"]], expected)
    assert [row["rate"] for row in found.rates] == pytest.approx([-1] * 6, abs=0.3)


def test_failures_are_counted_and_reported_everywhere():
    def fussy(x):
        if x[0] > 0:
            raise ArithmeticError("positive")
        return stats.norm(x.mean())

    with pytest.warns(RuntimeWarning, match="measurements failed.*ArithmeticError: positive"):
        found = do.study({"normal": stats.norm()}, {"_$a$ <b>": fussy}, [5, 20], 10, rng=0)
    failed = len(found.failures)
    assert 0 < failed < 20 == len(found.table) and np.isnan(found.failures[0]["error"])
    assert found.rates[0]["failed"] == failed and found.summary().endswith(str(failed))
    assert "<b>" not in found._repr_html_()
    ax = found.plot(Figure().subplots())
    (label,) = ax.get_legend().get_texts()
    assert label.get_text().endswith(f"{failed} failed") and r"_\$a\$" in label.get_text()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"truths": [stats.norm()]}, "dict"),
        ({"truths": {"f": np.exp}}, "drawn from"),
        ({"sizes": [10.5]}, "sample size"),
        ({"metrics": "cosine"}, "metrics"),
        ({"replicates": 10**7, "sizes": [10, 20]}, "number of fits"),
    ],
)
def test_bad_input_names_its_cause(changes, words):
    plan = {"truths": {"n": stats.norm()}, "estimators": {"e": do.estimate}, "sizes": [10]}
    with pytest.raises((TypeError, ValueError), match=words):
        do.study(**plan | changes)


def test_a_metric_that_gives_no_number_fails_alone():
    metrics = {"none": lambda *_: None, "two": lambda *_: [1, 2], "one": lambda *_: np.array([0.5])}
    metrics["hit"] = lambda *_: np.True_
    arguments = {"normal": stats.norm()}, {"mean": np.mean}, [5], 1
    with pytest.warns(RuntimeWarning, match="2 of 4 measurements failed.*must be a number"):
        found = do.study(*arguments, metrics)
    assert [row["error"] for row in found.table[2:]] == [0.5, 1]
    with pytest.raises(ValueError, match="metrics must be"):
        do.study(*arguments, {})
