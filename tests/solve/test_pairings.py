"""Each basis with each objective and each kind of constraint, checked from the pdf alone."""

import numpy as np
import pytest
from pytest import approx

import dens_opt as do
from tests import independent as ind
from tests.examples import BASES, DATA, EDGES, OBJECTIVES, SUPPORT, log_humps, problem, solved

X = np.linspace(0, 4, ind.POINTS)


def expectation(g, *kinks):
    return lambda d: ind.expect(d, g, (*EDGES, *kinks))


def probability(a, b):
    return lambda d: ind.probability(d, a, b, EDGES)


def ceiling(x):
    return 0.5 - 0.08 * x


def excess_over(x):
    return max(x - 2.2, 0)


# The constraint, an independent measure, and the value that it has where the constraint binds.
NUMBERS = {
    "expectation": (do.Expectation(np.cos) >= 0.2, expectation(np.cos), 0.2),
    "kinked expectation": (do.Expectation(excess_over) <= 0.2, expectation(excess_over, 2.2), 0.2),
    "mean": (do.Mean() == 1.5, expectation(lambda x: x), 1.5),
    "mean between": (do.Mean().between(2.1, 3), expectation(lambda x: x), 2.1),
    "moment": (do.Moment(4, about=2) <= 1.2, expectation(lambda x: (x - 2) ** 4), 1.2),
    "variance above": (do.Variance() >= 1.5, lambda d: ind.variance(d, EDGES), 1.5),
    "variance below": (do.Variance() <= 0.8, lambda d: ind.variance(d, EDGES), 0.8),
    "probability": (do.Probability(1.7, 2.3) >= 0.2, probability(1.7, 2.3), 0.2),
    "quantile": (do.Quantile(0.9) <= 2.7, probability(2.7, 4), 0.1),
    "pdf at": (do.Pdf().at(2) == 0.35, lambda d: d.pdf(2), 0.35),
    "fisher": (do.FisherInformation() <= 1, lambda d: ind.fisher(d, EDGES), 1),
    "roughness": (do.Roughness() <= 1, lambda d: ind.roughness(d.pdf, EDGES), 1),
    "log roughness": (do.Roughness(log=True) <= 9, lambda d: ind.roughness(d.logpdf, EDGES), 9),
}


def slope(curve, a=0, b=4):
    return ind.derivative(curve, a, b, 1)


def bend(curve, a=0, b=4):
    return ind.derivative(curve, a, b, 2)


# The constraint, and its relative excess at each of many points.
CURVES = {
    "increasing": (do.Increasing().on(0, 3), lambda d: -slope(d.pdf, 0, 3)),
    "decreasing": (do.Decreasing(), lambda d: slope(d.pdf)),
    "convex": (do.Convex(), lambda d: -bend(d.pdf)),
    "convex in part": (do.Convex().on(1, 3), lambda d: -bend(d.pdf, 1, 3)),
    "mode given": (
        do.Unimodal(mode=1.2),
        lambda d: np.append(-slope(d.pdf, 0, 1.2), slope(d.pdf, 1.2, 4)),
    ),
    "mode unknown": (do.Unimodal(), lambda d: ind.unimodality_defect(d.pdf(X))),
    "log-concave": (do.LogConcave(), lambda d: bend(d.logpdf) * np.minimum(10 * d.pdf(X), 1)),
    "pdf below": (do.Pdf() <= ceiling, lambda d: d.pdf(X) / ceiling(X) - 1),
    "pdf above": (do.Pdf() >= 0.15, lambda d: 1 - d.pdf(X) / 0.15),
    "slope": (do.Pdf(1).between(-0.3, 0.3), lambda d: np.abs(slope(d.pdf)) / 0.3 - 1),
    "log pdf": (do.LogPdf() <= -1, lambda d: d.logpdf(X) + 1),
    "log slope": (do.LogPdf(1).between(-1, 1), lambda d: np.abs(slope(d.logpdf)) - 1),
    "curvature": (do.LogPdf(2).between(-2, 2), lambda d: np.abs(bend(d.logpdf)) / 2 - 1),
    "cdf": (do.Cdf() <= (lambda x: x / 4 + 0.02), lambda d: ind.cdf(d, X) - X / 4 - 0.02),
}
CONSTRAINTS = {kind: row[0] for kind, row in (NUMBERS | CURVES).items()}
MEANINGLESS = {("Fourier", "convex"), ("Fourier", "log-concave")}

NOT_CONVEX_IF_LINEAR = ["variance below", "log roughness", "mode unknown", "log-concave"]
CONVEX_IF_LINEAR = [k for k in CONSTRAINTS if k not in [*NOT_CONVEX_IF_LINEAR, "curvature"]]
CONVEX_IF_LOG = [
    *("log roughness", "increasing", "decreasing", "mode given", "log-concave"),
    *("log slope", "curvature"),
]


def pairings(kinds, bases=BASES, objectives=OBJECTIVES):
    return [
        (basis, objective, kind)
        for basis in bases
        for objective in objectives
        for kind in kinds
        if (basis, kind) not in MEANINGLESS
    ]


CONVEX = pairings(CONVEX_IF_LINEAR, ["Spline", "Fourier"])
CONVEX += pairings(CONVEX_IF_LOG, ["LogSpline"], ["likelihood"])


def assert_is_a_density(fit):
    assert ind.mass(fit.density, EDGES) == approx(1, abs=1e-8)
    assert fit.density.pdf(X).min() >= 0
    assert fit.violation <= 1e-7


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("basis", BASES)
def test_the_value_is_the_objective_at_the_density(basis, objective):
    fit = solved(basis, objective)
    assert_is_a_density(fit)
    if objective == "likelihood":
        value = fit.density.logpdf(DATA).mean()
    else:
        value = ind.entropy(fit.density, EDGES) + ind.expect(fit.density, log_humps, EDGES)
    assert fit.value == approx(value, abs=1e-7)


@pytest.mark.parametrize(("basis", "objective", "kind"), pairings(NUMBERS))
def test_a_bound_on_a_functional_is_met_exactly(basis, objective, kind):
    constraint, measure, bound = NUMBERS[kind]
    fit = solved(basis, objective, constraint)
    assert_is_a_density(fit)
    assert measure(fit.density) == approx(bound, rel=1e-7)


@pytest.mark.parametrize(("basis", "objective", "kind"), pairings(CURVES))
def test_a_shape_binds_and_holds_at_every_x(basis, objective, kind):
    constraint, excess = CURVES[kind]
    fit = solved(basis, objective, constraint)
    assert_is_a_density(fit)
    assert -1e-3 <= np.max(excess(fit.density)) <= 1e-7
    assert fit.value < solved(basis, objective).value - 1e-4


@pytest.mark.parametrize(("basis", "objective", "kind"), CONVEX)
def test_both_routes_prove_the_same_optimum_of_a_convex_pairing(basis, objective, kind):
    newton = solved(basis, objective, CONSTRAINTS[kind])
    conic = problem(basis, objective, CONSTRAINTS[kind]).solve(solver="CLARABEL")
    assert conic.value == approx(newton.value, abs=1e-6)
    assert newton.status == conic.status == "optimal"
    assert 0 <= newton.gap <= 1e-6


@pytest.mark.parametrize(
    ("basis", "objective", "kind"),
    [
        ("Spline", "likelihood", "variance below"),
        ("Spline", "likelihood", "log roughness"),
        ("LogSpline", "likelihood", "fisher"),
        ("LogSpline", "entropy", "mean"),
    ],
)
def test_a_pairing_that_is_not_convex_is_solved_by_both_routes_and_says_so(basis, objective, kind):
    newton = solved(basis, objective, CONSTRAINTS[kind])
    conic = problem(basis, objective, CONSTRAINTS[kind]).solve(solver="CLARABEL")
    assert conic.value == approx(newton.value, abs=1e-6)
    assert newton.status == conic.status == "locally_optimal"


@pytest.mark.parametrize("objective", [OBJECTIVES["likelihood"], do.Entropy()], ids=str)
@pytest.mark.parametrize("basis", BASES)
def test_a_mix_of_constraints_holds_all_at_once(basis, objective):
    kinds = ["mean", "fisher", "mode given", "quantile"]
    constraints = [SUPPORT, *(CONSTRAINTS[kind] for kind in kinds)]
    fit = do.Problem(BASES[basis], objective, constraints).solve()
    assert_is_a_density(fit)
    assert ind.expect(fit.density, lambda x: x, EDGES) == approx(1.5, rel=1e-7)
    assert ind.fisher(fit.density, EDGES) <= 1 + 1e-7
    assert ind.probability(fit.density, 2.7, 4, EDGES) <= 0.1 * (1 + 1e-7)
    assert CURVES["mode given"][1](fit.density).max() <= 1e-7


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_log_concave_cosines_give_a_density(objective):
    fit = solved("Fourier", objective, do.LogConcave())
    assert_is_a_density(fit)
    assert ind.unimodality_defect(fit.density.pdf(X)) <= 1e-7


@pytest.mark.parametrize("solver", [None, "CLARABEL"])
def test_a_log_concave_spline_is_at_least_as_good_as_the_best_concave_one(solver):
    fit = problem("Spline", "likelihood", do.LogConcave()).solve(solver=solver)
    assert fit.value >= solved("Spline", "likelihood", do.Pdf(2) <= 0).value - 1e-6
    assert CURVES["log-concave"][1](fit.density).max() <= 1e-7


@pytest.mark.parametrize(
    ("data", "known"),
    [
        (np.random.default_rng(448).gamma(3, size=1500), [do.Mean() == 2.66]),
        (
            np.random.default_rng(678).exponential(size=200),
            [do.Support(0, np.inf), do.Decreasing()],
        ),
    ],
    ids=["gamma", "exponential"],
)
def test_a_log_concave_spline_has_one_hump_even_where_its_tail_nears_zero(data, known):
    fit = do.Problem(do.Spline(), do.LogLikelihood(data), [do.LogConcave(), *known]).solve()
    assert ind.unimodality_defect(fit.density.pdf(ind.points(fit.density))) <= 1e-7
