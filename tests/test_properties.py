"""What holds for any sample, in any units."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import dens_opt as do
from tests import independent as ind

quick = settings(max_examples=12, derandomize=True, deadline=None, database=None)
bases = st.sampled_from([do.Spline(), do.LogSpline(), do.Fourier()])
samples = st.builds(
    lambda seed, n, a: np.random.default_rng(seed).beta(a, 2, n),
    st.integers(0, 1000),
    st.integers(10, 300),
    st.floats(0.8, 5),
)
UNIT = do.Support(0, 1)


def solve(basis, x, *known):
    return do.Problem(basis, do.LogLikelihood(x), known).solve()


@quick
@given(bases, samples, st.floats(0.2, 0.8))
def test_a_required_mean_is_met_and_never_raises_the_value(basis, x, mean):
    fit = solve(basis, x, UNIT, do.Mean() == mean)
    assert ind.expect(fit.density, lambda x: x) == approx(mean, rel=1e-7)
    assert fit.value <= solve(basis, x, UNIT).value + 1e-7


@quick
@given(bases, samples, st.integers(-9, 9))
def test_a_mirrored_sample_in_other_units_gives_the_mirrored_fit(basis, x, power):
    scale = 10.0**power
    fit = solve(basis, x, UNIT, do.Increasing())
    mirrored = solve(basis, -scale * x, do.Support(-scale, 0), do.Decreasing())
    assert mirrored.value + np.log(scale) == approx(fit.value, abs=1e-6)


@quick
@given(bases, samples)
def test_the_distribution_functions_agree_with_each_other(basis, x):
    density, q = solve(basis, x).density, np.linspace(0.001, 0.999, 50)
    assert density.cdf(density.ppf(q)) == approx(q, abs=1e-9)
    assert density.cdf(x) + density.sf(x) == approx(1, abs=1e-9)
