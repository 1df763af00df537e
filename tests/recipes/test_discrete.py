"""Discrete supports, in the same language."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import dens_opt as do

COUNTS, DIE = do.Support(0, np.inf, step=1), do.Support(1, 6, step=1)
FACES, TALLY = np.arange(1, 7), np.array([8, 3, 5, 2, 1, 1])
ROLLS = do.LogLikelihood(FACES, weights=TALLY)
FAMILIES = {
    "geometric": ([COUNTS, do.Mean() == 3], None, stats.geom(0.25, -1)),
    "long": ([COUNTS, do.Mean() == 9999], None, stats.geom(1e-4, -1)),
    "short": ([COUNTS, do.Mean() == 1 / 99], None, stats.geom(0.99, -1)),
    "far": ([do.Support(1e6, np.inf, step=1), do.Mean() == 1e6 + 1], None, stats.geom(0.5, 999999)),
    "two-sided": (
        [do.Support(step=1), do.Expectation(abs) == 1 / np.sinh(0.7)],
        None,
        stats.dlaplace(0.7),
    ),
    "poisson": ([do.Mean() == 40], stats.poisson(2), stats.poisson(40)),
    "binomial": ([do.Mean() == 7], stats.binom(10, 0.5), stats.binom(10, 0.7)),
    "new style": ([do.Mean() == 7], stats.Binomial(n=10, p=0.5), stats.binom(10, 0.7)),
    "uniform": ([DIE], None, stats.randint(1, 7)),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_every_method_agrees_with_scipy(name):
    known, prior, truth = FAMILIES[name]
    density = do.maxent(*known, prior=prior).density
    p = np.array([0.0013, 0.21, 0.613, 0.9987])
    x = np.concatenate([truth.ppf(p), truth.ppf(p) + 0.5, truth.ppf(p) - 1])
    for method in "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf":
        expected = getattr(truth, method)(x)
        assert getattr(density, method)(x) == approx(expected, rel=1e-6, abs=1e-10), method
    assert density.ppf(p).tolist() == density.isf(1 - p).tolist() == truth.ppf(p).tolist()
    assert density.interval(0.9137) == truth.interval(0.9137)
    assert density.support() == truth.support()
    assert (density.mean(), density.var()) == approx(truth.stats(), rel=1e-7, abs=1e-9)
    assert density.moment(2) == approx(truth.var() + truth.mean() ** 2)
    assert density.hazard(x[1]) == approx(truth.pmf(x[1]) / truth.sf(x[1] - 1))
    assert truth.pmf(density.mode()) == approx(truth.pmf(x[1] + np.arange(-5000, 50)).max())
    assert truth.pmf(density.rvs(50, rng=0)).all()


def test_a_quantile_at_a_step_is_the_point_of_that_step():
    density = do.maxent(DIE, do.Mean() == 4.5).density
    assert density.ppf(density.cdf(FACES)).tolist() == FACES.tolist()
    assert do.maxent(DIE).density.median() == 3


@pytest.mark.parametrize(
    ("support", "x"),
    [
        (do.Support(points=[7, 0.001, 0, 1000]), np.array([0, 0.001, 7, 1000])),
        (do.Support(0, 0.7, step=0.1), np.arange(8) / 10),
        (do.Support(points=[0, 1]), np.array([0, 1])),
        (do.Support(-np.inf, 2.5, step=0.5), 2.5 - np.arange(99)[::-1] / 2),
    ],
    ids=["uneven", "tenths", "coin", "leftward"],
)
def test_any_points(support, x):
    masses = special.softmax(x * (2 if x.size > 50 else 2 / x.max()))
    fit = do.maxent(support, do.Mean() == masses @ x)
    assert fit.density.pmf(x) == approx(masses, abs=1e-9)
    assert fit.density.cdf(x) == approx(masses.cumsum(), abs=1e-9)
    assert (fit.value, fit.density.entropy()) == approx([stats.entropy(masses)] * 2)
    assert fit.evaluate(do.Probability(x[-2], x[-1])) == approx(masses[-1])


def test_a_probability_at_a_point_that_rounding_moves():
    known = do.Support(0, 1, step=0.1), do.Probability(-np.inf, 0.3) == 0.8
    assert do.maxent(*known).density.pmf([0, 0.3, 0.4]) == approx([0.2, 0.2, 0.2 / 7])
    assert do.bounds(do.Mean(), *known).upper == approx(0.8 * 0.3 + 0.2, abs=1e-6)


@pytest.mark.parametrize("solver", [None, "CLARABEL"])
@pytest.mark.parametrize("basis", [do.Spline(), do.LogSpline()], ids=str)
@pytest.mark.parametrize(
    ("shapes", "pooled"),
    [([], TALLY), ([do.Decreasing()], [8, 4, 4, 2, 1, 1]), ([do.Unimodal()], [8, 4, 4, 2, 1, 1])],
    ids=["free", "decreasing", "unimodal"],
)
def test_likelihood_gives_pooled_frequencies(basis, solver, shapes, pooled):
    fit = do.Problem(basis, ROLLS, [DIE, *shapes]).solve(solver)
    assert fit.density.pmf(FACES) == approx(np.divide(pooled, 20), abs=1e-4)


@pytest.mark.parametrize("basis", [do.Spline(), do.LogSpline(), do.Fourier(terms=5)], ids=str)
@pytest.mark.parametrize("objective", [ROLLS, do.Entropy()], ids=["likelihood", "entropy"])
@pytest.mark.parametrize(
    ("shape", "signs"),
    [
        (do.Decreasing(), lambda p: -np.diff(p)),
        (do.Convex(), lambda p: np.diff(p, 2)),
        (do.LogConcave(), lambda p: -np.diff(np.log(p), 2)),
        (do.Pdf() <= 0.22, lambda p: 0.22 - p),
    ],
    ids=["decreasing", "convex", "log-concave", "cap"],
)
def test_shapes_are_signs_of_differences(basis, objective, shape, signs):
    known = [DIE, shape, do.Mean() == 3, do.Probability(5, 6) >= 0.1]
    masses = do.Problem(basis, objective, known).solve().density.pmf(FACES)
    assert (masses.sum(), masses @ FACES) == approx((1, 3), abs=1e-6)
    assert min(signs(masses).min(), masses[-1] - 0.1) >= -1e-6


def test_likelihood_on_all_counts():
    x = np.random.default_rng(1).poisson(4, 200)
    basis = do.LogLinear([lambda x: x], base=stats.poisson(1))
    fit = do.Problem(basis, do.LogLikelihood(x), [COUNTS]).solve()
    assert fit.value == approx(stats.poisson(x.mean()).logpmf(x).mean())
    for basis in do.LogSpline(), do.Spline(), do.Fourier():
        density = do.Problem(basis, do.LogLikelihood(x), [COUNTS, do.Unimodal(4)]).solve().density
        assert density.pmf(np.arange(500)).sum() == approx(1)


def test_maxent_pools_what_a_shape_forbids():
    fit = do.maxent(DIE, do.Decreasing(), do.Pdf().at(3) >= 0.25)
    assert fit.density.pmf(FACES) == approx([1 / 4] * 3 + [1 / 12] * 3, abs=1e-6)


@pytest.mark.parametrize(
    "make",
    [
        lambda: do.Support(0, 1, step=0),
        lambda: do.Support(0, 1, step=2),
        lambda: do.Support(0, 1, step=1e-9),
        lambda: do.Support(points=[1, 1]),
        lambda: do.Support(0, 1, points=[0, 1]),
        lambda: do.Problem(do.Spline(), do.LogLikelihood([1, 2.5]), [DIE]).solve(),
        lambda: do.maxent(DIE, do.Mean() == 3, do.FisherInformation() <= 1),
    ],
)
def test_refusals(make):
    with pytest.raises(ValueError, match=r"Support|discrete"):
        make()


def test_a_mean_at_the_last_point():
    assert do.maxent(DIE, do.Mean() == 6).density.pmf(6) == approx(1)


@pytest.mark.parametrize(
    "prior",
    [lambda: stats.poisson(2, loc=0.5), lambda: do.maxent(do.Support(points=[0, 0.5, 2])).density],
    ids=["shifted", "Density"],
)
def test_a_prior_off_the_whole_numbers(prior):
    x, given = [0, 0.5, 1.5, 2], prior()
    assert do.maxent(prior=given).density.pmf(x) == approx(given.pmf(x))


def test_a_bound_on_a_quantile_holds_in_the_result():
    assert do.maxent(DIE, do.Quantile(0.5) >= 5).density.median() == 5


def test_adaptive_wave_numbers_gain_on_a_discrete_support():
    counts = do.LogLikelihood(stats.poisson(4).ppf((np.arange(60) + 0.5) / 60))
    whole, adaptive = (
        do.Problem(do.Fourier(3, frequencies), counts, do.Support(0, 12, step=1)).solve()
        for frequencies in (None, "adaptive")
    )
    assert adaptive.value > whole.value + 0.01


@pytest.mark.parametrize("end", [0.0014090090446607232, 0.3, 0.7, 1.1])
def test_a_function_that_only_rounding_puts_on_a_point_takes_no_mass(end):
    support, data = do.Support(0, end, step=end / 5), do.LogLikelihood([end])
    basis = do.Spline(cells=20, span=(0, end))
    fit = do.Problem(basis, data, [support, do.Entropy() >= 1.77]).solve()
    masses = fit.density.pmf(np.linspace(0, end, 6))
    assert masses.sum() == approx(1, abs=1e-9)
    assert fit.value == approx(np.log(masses[-1]), abs=1e-9)


def test_close_points_far_from_zero_keep_the_first():
    points = -5300 + 5e-7 * np.array([0, 4, 5, 9, 20])
    assert do.maxent(do.Support(points=points)).density.pmf(points) == approx(np.full(5, 0.2))


@pytest.mark.parametrize(
    "call",
    [
        do.maxent,
        lambda *known: do.bounds(do.Mean(), *known),
        lambda *known: do.estimate([1, 2, 2, 3, 5], *known),
    ],
)
def test_no_quantile_lies_between_two_points(call):
    with pytest.raises(do.InfeasibleError, match="holds no point"):
        call(do.Support(1, 6, step=1), do.Quantile(0.5) == 2.5)


@pytest.mark.parametrize("upper", [0, 0.5])
def test_all_the_mass_can_be_confined_to_the_first_point(upper):
    fit = do.maxent(do.Support(points=[0, 1, 2]), do.Probability(-np.inf, upper) == 1)
    assert fit.density.pdf([0, 1, 2]) == pytest.approx([1, 0, 0], abs=1e-9)
