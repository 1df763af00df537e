"""Results that must not depend on the unit of x, or of a function of it."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from dens_opt.extend import FunctionBasis
from tests import independent as ind


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_high_moments_of_a_power_tail_do_not_depend_on_the_unit(unit):
    x = ind.quantiles(stats.pareto(5.5), 30)
    data, support = do.LogLikelihood(unit * x), do.Support(unit, np.inf)
    density = do.Problem(do.LogLinear([np.log]), data, [support]).solve().density
    index = 1 / np.log(x).mean()
    assert density.moment(5) / unit**5 == approx(index / (index - 5), rel=1e-6)
    assert density.moment(6) == np.inf


@pytest.mark.parametrize("dimension", [1, 2])
def test_a_tiny_function_is_integrated_as_well_as_any(dimension):
    flat = do.maxent(do.Support([0] * dimension, [1] * dimension))
    kinked = do.Expectation(lambda x: 1e-30 * np.abs(x - 0.3), axis=0)
    assert 1e30 * flat.evaluate(kinked) == approx(0.29, rel=1e-8)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_sizes_of_your_own_functions_change_only_their_coefficients(unit, log):
    def fitted(sizes):
        class Powers(FunctionBasis):
            def functions(self, t, derivative):
                powers = np.polynomial.polynomial.polyder(np.diag(sizes), derivative)
                return np.polynomial.polynomial.polyval(t, powers).T

        Powers.log = log
        data = do.LogLikelihood(ind.quantiles(stats.beta(3, 5), 60))
        return do.Problem(Powers(), data, [do.Support(0, 1), do.Unimodal(0.3)]).solve()

    sizes = unit ** np.arange(5)
    plain, scaled = fitted(np.ones(5)), fitted(sizes)
    assert scaled.value == approx(plain.value, abs=1e-8)
    assert scaled.coefficients * sizes == approx(plain.coefficients, rel=1e-3, abs=1e-4)


def test_powers_of_timestamps_must_be_centred():
    x = 1.7e9 + 10 * ind.quantiles(stats.gamma(3), 60)
    with pytest.raises(ValueError, match="so far from zero"):
        do.SampleMoments(x, [lambda t: t, lambda t: t * t])
    centred = do.SampleMoments(x, [lambda t: t, lambda t: (t - 1.7e9) ** 2])
    assert do.maxent(centred).density.var() == approx(x.var(), rel=1e-6)
