"""Worst cases over all distributions, and failures with their explanations."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog

import dens_opt as do
from tests.examples import powers

INF = np.inf
HALF, UNIT, STANDARD = do.Support(0, INF), do.Support(0, 1), powers(0, 1)
TENTH = do.Mean() == 0.1
RANGES = {
    "Markov": (do.Probability(8, INF), [HALF, do.Mean() == 2], 0, 0.25),
    "Markov, tiny": (do.Probability(8e-9, INF), [HALF, do.Mean() <= 2e-9], 0, 0.25),
    "Markov, decreasing": (do.Probability(4, INF), [HALF, *powers(1), do.Decreasing()], 0, 1 / 8),
    "Markov, counts": (do.Probability(4, INF), [do.Support(0, INF, step=1), *powers(1)], 0, 0.2),
    "Chebyshev": (do.Probability(-2, 2), STANDARD, 0.75, 1),
    "Cantelli": (do.Probability(2, INF), STANDARD, 0, 0.2),
    "Cantelli, far": (do.Probability(1e6 + 6, INF), [*powers(1e6), do.Variance() == 4], 0, 0.1),
    "Cantelli, rare": (do.Probability(1000, INF), STANDARD, 0, 1 / 1000001),
    "Gauss": (do.Probability(-2, 2), [do.Moment(2) == 1, do.Unimodal(0)], 8 / 9, 1),
    "Gauss, near": (do.Probability(-1, 1), [do.Moment(2) == 1, do.Unimodal(0)], 3**-0.5, 1),
    "Vysochanskij-Petunin": (do.Probability(-2, 2), [*STANDARD, do.Unimodal()], 8 / 9, 1),
    "Scarf": (do.StopLoss(1), STANDARD, 0, (2**0.5 - 1) / 2),
    "Jensen": (do.Laplace(1), [UNIT, TENTH], np.exp(-0.1), 0.9 + 0.1 / np.e),
    "Bhatia-Davis": (do.Variance(), [UNIT, TENTH], 0, 0.09),
    "Popoviciu": (do.Variance(), [do.Support(2, 6)], 0, 4),
    "quantile": (do.Quantile(0.8), STANDARD, -0.5, 2),
    "quantile of a die": (do.Quantile(0.5), [do.Support(1, 6, step=1), *powers(2.2)], 1, 3),
    "tail mean": (do.TailMean(0.75), [UNIT, TENTH], 0.1, 0.4),
    "sum": (3 - 2 * do.Mean(), [UNIT, do.Increasing()], 1, 2),
    "convex": (do.Moment(2), [UNIT, do.Convex(), do.Decreasing()], 0, 1 / 3),
    "from Laplace": (do.Mean(), [HALF, do.Laplace(2) == 0.25], np.log(2), INF),
    "mean from variance": (do.Mean(), [UNIT, do.Variance() >= 0.21], 0.3, 0.7),
    "counts, far": (do.Variance(), [do.Support(0, INF, step=1), *powers(1000.5)], 0.25, INF),
    "huge cube": (do.Probability(2e13, INF), [HALF, do.Moment(3) == 1e39], 0, 0.125),
    "floor on a moment": (do.Quantile(0.5), [HALF, do.Moment(4) >= 1], 0, INF),
    "median from a cube": (do.Quantile(0.5), [do.Moment(3) == 1], -INF, INF),
    "floor on a tail mean": (do.Mean(), [do.Mean() >= 1, do.TailMean(0.9) >= 2], 1, INF),
    "flat cdf": (do.Quantile(0.5), [do.Quantile(0.5).between(0, 1), do.Variance() <= 1], 0, 1),
    "far end": (
        do.Mean(),
        [do.Support(-1e5, INF), do.Decreasing(), do.Variance() <= 3],
        -1e5,
        3 - 1e5,
    ),
    "no information": (do.Mean(), [], -INF, INF),
    "skewness": (do.Moment(3), STANDARD, -INF, INF),
    "kurtosis": (do.Moment(4), STANDARD, 1, INF),
    "unimodal kurtosis": (do.Moment(4), [*STANDARD, do.Unimodal(0)], 1.8, INF),
    "log": (do.Expectation(np.log), [HALF, *powers(1)], -INF, 0),
    "slow growth": (do.Expectation(np.log), [do.Support(1, INF)], 0, INF),
    "open quantile": (do.Quantile(0.5), [HALF], 0, INF),
}


@pytest.mark.parametrize("name", RANGES)
def test_classical_inequalities_err_outward(name):
    functional, known, lower, upper = RANGES[name]
    found = do.bounds(functional, *known)
    assert tuple(found) == approx((lower, upper), abs=1e-4)
    assert found.lower <= lower and upper <= found.upper
    assert (found.upper_certificate is None) == (upper == INF)


def test_an_end_that_needs_escaping_mass_has_no_distribution():
    assert do.bounds(do.Mean(), HALF, do.Moment(2) == 1).lower_distribution is None


@pytest.mark.parametrize("seed", range(12))
def test_random_problems_match_a_dense_linear_program(seed):
    rng = np.random.default_rng(seed)
    width, shaped, count = 10 ** rng.uniform(-3, 3), seed % 2, 1 + seed % 4
    k, t = np.arange(1, count + 1), np.linspace(1e-9, 1, 2001)
    retention = rng.uniform(0.1, 0.9)
    # Columns are atoms at t or, under the shape, uniforms on [0, t].
    rows = t ** k[:, None] / (k[:, None] + 1) ** shaped
    gains = np.maximum(t - retention, 0) * ((t - retention) / (2 * t)) ** shaped
    moments = rows[:, rng.integers(t.size, size=6)] @ rng.dirichlet(np.ones(6))
    matrix, values = np.vstack([rows, t**0]), np.append(moments, 1)
    dense = [s * linprog(s * gains, A_eq=matrix, b_eq=values).fun for s in (1, -1)]
    known = [do.Support(0, width), *powers(*moments * width**k), *[do.Decreasing()] * shaped]
    found = do.bounds(do.StopLoss(retention * width), *known)
    assert np.divide(tuple(found), width) == approx(dense, abs=1e-4)

    def payoff(x):
        return np.maximum(x - retention * width, 0)

    for sign, end, certificate, extremal in [
        (-1, found.lower, found.lower_certificate, found.lower_distribution),
        (1, found.upper, found.upper_certificate, found.upper_distribution),
    ]:
        reached = [extremal.expect(lambda x, j=j: (x / width) ** j) for j in range(count + 1)]
        assert reached == approx([1, *moments], abs=1e-7)
        assert [extremal.expect(g) for g in (payoff, certificate)] == approx(
            [end, end], abs=1e-6 * width
        )
        x = width * (np.arange(20_000) + 0.5) / 20_000
        margin = sign * (certificate(x) - payoff(x)) / width
        assert (margin.cumsum() / x.size if shaped else margin).min() >= -1e-8


@pytest.mark.parametrize(
    ("functional", "extra", "word"),
    [
        (do.Mean(), do.LogConcave(), "log-concave"),
        (do.Mean(), do.FisherInformation() <= 1, "Fisher"),
        (do.Mean(), do.Pdf() <= 2, "cannot take"),
        (do.Mean(), do.Decreasing().on(0, 0.5), "decreasing on"),
        (do.Entropy(), TENTH, "cannot bound"),
    ],
    ids=str,
)
def test_refusals_name_the_term(functional, extra, word):
    with pytest.raises(ValueError, match=word):
        do.bounds(functional, UNIT, extra)


SOLVERS = {
    "maxent": do.maxent,
    "bounds": lambda *known: do.bounds(do.Mean(), *known),
    "Problem": lambda *known: do.Problem(do.Spline(cells=6), do.Entropy(), known).solve(),
}
CLASHES = {
    "too narrow": (powers(5, 20), "at least 25,"),
    "outside": ([do.Mean() >= 12], "at most 10,"),
    "Markov": ([do.Mean() <= 1, do.Probability(5, 10) >= 0.3], r"at most 0\.2,"),
    "twice": ([do.Mean() == 3, 2 * do.Mean() == 7], "must move by 1"),
    "shape": ([do.Increasing(), do.Mean() <= 4], "at least 5,"),
}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("name", CLASHES)
def test_a_conflict_is_minimal_and_has_a_reach_and_a_certificate(name, solver):
    clash, reach = CLASHES[name]
    with pytest.raises(do.InfeasibleError, match=reach) as caught:
        SOLVERS[solver](do.Support(0, 10), do.Moment(3) <= 990, *clash, do.StopLoss(9) <= 0.9)
    assert caught.value.conflict == clash
    assert "no density can" in str(caught.value)
    if name != "shape":
        assert caught.value.certificate(np.linspace(0, 10, 1001)).min() >= -1e-7


def test_a_poor_basis_is_told_from_an_impossible_problem():
    with pytest.raises(do.InfeasibleError, match="this basis cannot") as caught:
        SOLVERS["Problem"](UNIT, do.Mean() == 0.5, do.Variance() == 1e-4)
    assert caught.value.certificate is None


@pytest.mark.parametrize("known", [powers(0.5, 0.25), powers(1), powers(0.4, 0.4)], ids=str)
def test_moments_that_only_atoms_have(known):
    with pytest.raises(do.InfeasibleError, match="atoms"):
        do.maxent(UNIT, *known)


@pytest.mark.parametrize(
    ("known", "words"),
    [
        ([], "infinite"),
        ([do.Mean() == 5], "infinite"),
        ([HALF, do.Mean() >= 1], "infinite"),
        ([HALF, do.Quantile(0.5) == 1], "infinite"),
        ([do.Support(0, INF, step=1)], "infinite"),
        ([HALF, do.Decreasing()], "infinit"),
        ([HALF, *powers(10, 300)], r"3\.302585 .* not attained"),
        (powers(0, 4, 0, 60), r"2\.112086 .* not attained"),
    ],
    ids=str,
)
def test_a_supremum_that_no_density_attains(known, words):
    with pytest.raises(do.UnboundedError, match=words):
        do.maxent(*known)


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_a_search_for_the_mean_does_not_depend_on_the_unit(unit):
    found = do.bounds(do.Mean(), do.Support(0, unit), do.Variance() >= 0.09 * unit**2)
    assert np.divide(tuple(found), unit) == approx((0.1, 0.9), abs=1e-5)


def test_a_search_for_the_mean_finds_a_narrow_stretch_that_can_be_met():
    # The least mean puts the rest of the variance at 5.
    known = do.Support(0, 5, step=1), do.Variance() == 0.27, do.Probability(0, 1) == 0.15
    far = min(np.roots([25, -23.5, 0.27 - 0.15 + 0.15**2]))
    assert do.bounds(do.Mean(), *known).lower == approx(0.15 + 5 * far, abs=1e-5)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_a_variance_beside_a_band_on_the_mean_is_placed_by_the_band(offset):
    known = do.Mean().between(offset, offset + 1), do.Variance() <= 1
    assert do.bounds(do.Probability(offset + 3, INF), *known).upper == approx(0.2, abs=1e-5)


def test_a_tiny_stop_loss_beyond_the_other_constraints_is_met():
    known = do.Support(0, 1e-7), do.Mean() == 1e-10, do.Variance() == 1e-20
    found = do.bounds(do.StopLoss(1e-9), *known).upper
    assert found == approx((np.hypot(1, 9) - 9) / 2 * 1e-10, rel=1e-5, abs=0)  # Scarf


def test_a_variance_alone_bounds_no_tail_mean():
    assert tuple(do.bounds(do.TailMean(0.9), do.Variance() <= 1, HALF)) == (0, INF)


def test_tail_means_of_one_level_are_one_unknown():
    known = UNIT, do.TailMean(0.5) >= 0.6, do.TailMean(0.5) <= 0.8, do.TailMean(0.5) <= 0.9
    assert tuple(do.bounds(do.Mean(), *known)) == approx((0.3, 0.8), abs=1e-5)


def test_a_search_covers_all_of_a_finite_support():
    known = do.Support(-3, -1, step=1), do.Variance() == 0.16, do.Unimodal()
    lower, upper = do.bounds(do.Mean(), *known)
    assert lower + upper == approx(-4, abs=1e-5) and lower < -2.8


@pytest.mark.parametrize("step", [3 - 5e-7, 3, 3 + 5e-7])
def test_a_step_beside_a_discrete_point_does_not_move_it_for_other_terms(step):
    only_uniform = do.Support(0, 5, step=1), do.Decreasing(), do.Mean() == 2.5
    assert tuple(do.bounds(do.Probability(step, INF), *only_uniform)) == approx((1 / 3, 1 / 3))


@pytest.mark.parametrize(("step", "mean"), [(1, 5e4), (0.01, 500), (1, 1e6)])
def test_an_atom_far_along_an_infinite_lattice_is_found(step, mean):
    known = do.Support(0, INF, step=step), do.Mean() == mean
    assert 0 <= do.bounds(do.Variance(), *known).lower < 1e-7 * mean**2
    assert 1 <= do.bounds(do.Expectation(np.sqrt), *known).upper / np.sqrt(mean) < 1 + 1e-6


AWKWARD = {
    "wide support": (do.Moment(3), [do.Support(-1e6, 1e6), *STANDARD], -1e6, 1e6),
    "wide half line": (do.Moment(3), [do.Support(-1e6, INF), *STANDARD], -1e6, INF),
    "steep power": (do.Mean(), [do.Moment(20) <= 1], -1, 1),
    "steep function": (do.Mean(), [HALF, do.Expectation(np.exp) <= 1e10], 0, np.log(1e10)),
    "jump at an end": (do.Expectation(lambda x: x > 0), [UNIT, TENTH], 0.1, 1),
    "cusp at an end": (do.Expectation(lambda x: x**0.2), [UNIT, TENTH], 0.1, 0.1**0.2),
    "slow limit": (do.Expectation(lambda x: x**0.9), [HALF, do.Mean() == 1], 0, 1),
    "rare logarithm": (do.Expectation(np.log1p), [HALF, do.Probability(1, INF) <= 1e-5], 0, INF),
    "rare pole": (do.Expectation(np.log), [UNIT, do.Probability(0, 0.1) <= 1e-5], -INF, 0),
    "a pole meets a side": (do.Mean(), [UNIT, do.Expectation(np.log) == -1], 1 / np.e, 1),
    "mass very near an end": (do.Mean(), [UNIT, do.Expectation(np.log) == -25], 0, 1),
    "mass very far out": (do.Mean(), [do.Expectation(np.abs) >= 1e14], -INF, INF),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_functions_of_awkward_size_have_sharp_bounds(name):
    functional, constraints, lower, upper = AWKWARD[name]
    assert tuple(do.bounds(functional, *constraints)) == approx((lower, upper), rel=1e-6, abs=1e-7)


def test_a_huge_price_does_not_round_a_bound_inward():
    assert 1 <= do.bounds(do.Mean(), HALF, do.Probability(1, INF) == 0).upper < 1 + 1e-5


def test_prices_that_are_not_unique_settle():
    halves = do.Probability(0, 1) == 0.5, do.Probability(10, 11) == 0.5
    assert do.bounds(do.Variance(), *halves).lower == approx(4.5**2, rel=1e-5)


def test_a_reach_of_zero_is_told_as_zero():
    with pytest.raises(do.InfeasibleError, match="must be at least 0, so"):
        do.bounds(do.Mean(), HALF, do.Mean() == -1)


def test_a_bound_that_overflows_is_infinite():
    assert do.bounds(do.Laplace(1), do.Support(-1e3, INF), do.Mean() == 0).upper == INF


def test_a_pole_frees_one_side_of_its_bound_and_no_more():
    known = UNIT, do.Expectation(np.log) <= -3, do.Mean() == 0.25
    assert do.bounds(do.Expectation(np.sqrt), *known).upper == approx(0.5)
