"""`DensityEstimator` where `KernelDensity` would stand."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import parametrize_with_checks

import dens_opt as do
from dens_opt.sklearn import DensityEstimator

X = np.random.default_rng(0).exponential(size=(90, 1))
POSITIVE = do.Support(0, np.inf)


class FirstColumn(DensityEstimator):
    """The checks pass up to 30 columns. This models the first, and changes nothing else."""

    def _estimate(self, X, weights):
        return SimpleNamespace(density=OfFirstColumn(super()._estimate(X[:, :1], weights).density))


class OfFirstColumn:
    def __init__(self, density):
        self.density = density

    def logpdf(self, X):
        return self.density.logpdf(X[:, 0])


@parametrize_with_checks([FirstColumn()])
def test_the_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("known", [(), None, POSITIVE, do.Mean() == 1, [POSITIVE, do.Pdf() <= 1]])
def test_any_constraints_survive_cloning_printing_and_pickling(known):
    model = clone(DensityEstimator(known)).fit(X)
    listed = [known] if isinstance(known, do.Constraint) else known or []
    expected = do.estimate(X, *listed).density.logpdf(X[:, 0])
    assert pickle.loads(pickle.dumps(model)).score_samples(X) == approx(expected)
    assert model.score(X) == approx(expected.sum())
    assert "DensityEstimator" in repr(model)
    assert "DensityEstimator" in estimator_html_repr(model)


def test_shapes_are_those_of_kernel_density():
    for model in (KernelDensity().fit(X), DensityEstimator().fit(X)):
        assert model.score_samples(X[:1]).shape == (1,)
        assert model.sample().shape == (1, 1)
        assert model.sample(5, random_state=np.random.RandomState(1)).shape == (5, 1)
        assert np.array_equal(model.sample(5, random_state=1), model.sample(5, random_state=1))


def test_draws_follow_the_density():
    model = DensityEstimator(POSITIVE).fit(X)
    assert stats.kstest(model.sample(2000, 0)[:, 0], model.density_.cdf).pvalue > 0.01


def test_whole_weights_are_repeats():
    counts = np.arange(len(X)) % 3
    weighted = DensityEstimator(POSITIVE).fit(X, sample_weight=counts)
    repeated = DensityEstimator(POSITIVE).fit(X.repeat(counts, axis=0))
    assert weighted.score_samples(X) == approx(repeated.score_samples(X))


def test_a_grid_search_prefers_the_true_constraint():
    true, false = [POSITIVE, do.Decreasing()], [POSITIVE, do.Unimodal(2)]
    grid = {"constraints": [false, true, do.Variance() == 3, ()]}
    search = GridSearchCV(DensityEstimator(), grid, cv=3, error_score="raise").fit(X)
    assert search.best_params_["constraints"] is true
    assert len(pd.DataFrame(search.cv_results_)) == 4


def test_cross_validation_scores_the_held_out_rows():
    expected = [
        do.estimate(X[train], POSITIVE).density.logpdf(X[test]).sum()
        for train, test in KFold(3).split(X)
    ]
    assert cross_val_score(DensityEstimator(POSITIVE), X, cv=3) == approx(expected)


def test_it_ends_a_pipeline_of_data_frames():
    frame = pd.DataFrame(X, columns=["wait"])
    model = make_pipeline(StandardScaler(), DensityEstimator()).fit(frame)
    assert model.score(frame) == approx(
        DensityEstimator().fit(X).score(X) + len(X) * np.log(X.std()), rel=1e-6
    )
