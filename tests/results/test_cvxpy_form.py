import cvxpy as cp
import numpy as np
import pytest
from pytest import approx

import dens_opt as do
from tests import independent as ind
from tests.examples import DATA, EDGES, problem, solved

FALLING = do.Decreasing().on(1.2, 4)
CONVEX = [
    ("Spline", "likelihood", FALLING, do.FisherInformation() <= 1, do.Mean() <= 1.6),
    ("Spline", "entropy", FALLING),
    ("Fourier", "likelihood", FALLING),
    ("LogSpline", "likelihood", FALLING, do.LogConcave()),
]


def assert_is_a_falling_density(fit):
    assert ind.mass(fit.density, EDGES) == approx(1, abs=1e-8)
    assert ind.derivative(fit.density.pdf, 1.2, 4, 1).max() <= 1e-7


@pytest.mark.parametrize("case", CONVEX, ids=lambda case: "-".join(case[:2]))
def test_the_cvxpy_problem_has_the_same_optimum_and_leads_back_to_a_fit(case):
    form = problem(*case).to_cvxpy()
    assert isinstance(form.problem, cp.Problem)
    assert form.problem.is_dcp()
    assert form.problem.solve(solver="CLARABEL") == approx(solved(*case).value, abs=1e-6)
    fit = form.fit()
    assert (fit.value, fit.status) == (approx(solved(*case).value, abs=1e-6), "optimal")
    assert_is_a_falling_density(fit)


@pytest.mark.parametrize("passed", [True, False], ids=["problem passed", "problem not passed"])
@pytest.mark.parametrize("basis", ["Spline", "Fourier", "LogSpline"])
def test_an_added_cvxpy_constraint_reaches_the_fit(basis, passed):
    free = solved(basis, "likelihood", FALLING)
    form = problem(basis, "likelihood", FALLING).to_cvxpy()
    u, bound = form.coefficients, free.coefficients[3] - free.coefficients[2] + 0.05
    mine = cp.Problem(form.problem.objective, [*form.problem.constraints, u[3] - u[2] >= bound])
    mine.solve(solver="CLARABEL")
    fit = form.fit(mine) if passed else form.fit()
    assert fit.coefficients[3] - fit.coefficients[2] == approx(bound, abs=1e-6)
    assert fit.value < free.value - 1e-6
    assert fit.value == approx(fit.density.logpdf(DATA).mean(), abs=1e-7)
    assert_is_a_falling_density(fit)


def test_a_relaxed_mass_below_one_is_never_returned_as_a_density():
    form = problem("LogSpline", "likelihood").to_cvxpy()
    u = form.coefficients
    cp.Problem(form.problem.objective, [*form.problem.constraints, u <= -5]).solve("CLARABEL")
    with pytest.raises((do.ConvergenceError, do.InfeasibleError), match="mass"):
        form.fit()


def test_an_infeasible_problem_can_still_be_read():
    form = problem("Spline", "likelihood", do.Decreasing(), do.Mean() >= 3).to_cvxpy()
    assert form.problem.solve(solver="CLARABEL") == -np.inf


def test_there_is_no_fit_before_a_solve():
    with pytest.raises(ValueError, match="solve"):
        problem("Spline", "likelihood").to_cvxpy().fit()


def test_a_multiple_of_the_objective_leaves_the_prices_as_they_are():
    mean = do.Mean() <= 1.2
    form = problem("Spline", "likelihood", mean).to_cvxpy()
    total = cp.Problem(80 * form.problem.objective, form.problem.constraints)
    total.solve(solver="CLARABEL")
    price = problem("Spline", "likelihood", mean).solve().dual(mean)
    assert form.fit(total).dual(mean) == approx(price) and price > 0


def test_the_gap_covers_what_another_objective_gives_up():
    form = problem("Spline", "likelihood").to_cvxpy()
    penalty = cp.Maximize(-0.1 * cp.sum_squares(cp.diff(form.coefficients)))
    smooth = cp.Problem(form.problem.objective + penalty, form.problem.constraints)
    smooth.solve(solver="CLARABEL")
    fit = form.fit(smooth)
    assert fit.value + fit.gap == approx(solved("Spline", "likelihood").value) and fit.gap > 1e-4


def test_the_problem_passed_must_be_solved_and_keep_the_constraints():
    form = problem("Spline", "likelihood", FALLING).to_cvxpy()
    objective, own = form.problem.objective, form.problem.constraints
    fewer = cp.Problem(objective, own[:-1])
    fewer.solve(solver="CLARABEL")
    with pytest.raises(ValueError, match="keep"):
        form.fit(fewer)
    with pytest.raises(ValueError, match="solve"):
        form.fit(cp.Problem(objective, [*own, form.coefficients[0] == 0]))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (("Spline", "likelihood", do.LogConcave()), r"LogConcave.*would be in LogSpline"),
        (("Fourier", "likelihood", do.Roughness(log=True) <= 1), r"Roughness.*in LogSpline"),
        (("LogSpline", "likelihood", do.Mean() == 1), r"Mean.*would be in Spline"),
        (("LogSpline", "likelihood", do.FisherInformation() <= 1), r"Fisher.*would be in Spline"),
        (("LogSpline", "entropy"), r"H\(h\).*would be in Spline"),
        (("Spline", "likelihood", do.Unimodal()), r"Unimodal.*not convex"),
        (("Spline", "likelihood", do.Variance() <= 1), r"Variance.*not convex"),
    ],
)
def test_a_term_that_is_not_convex_is_named_with_a_basis_where_it_is(case, message):
    with pytest.raises(ValueError, match=message):
        problem(*case).to_cvxpy()


def test_a_solver_of_linear_programs_takes_those_and_refuses_the_rest():
    basis, known = do.Spline(cells=8), [do.Support(0, 12), do.Decreasing()]
    assert do.Problem(basis, do.Mean(), known).solve("SCIPY").value == approx(6)
    with pytest.raises(ValueError, match="SCIPY did not solve"):
        do.Problem(basis, do.Entropy(), known).solve("SCIPY")
