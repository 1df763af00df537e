"""Problems with no answer raise an error that gives the cause."""

import pickle
import re

import numpy as np
import pytest

import dens_opt as do
from tests.examples import BASES, DATA, OBJECTIVES, SUPPORT, problem

both_routes = pytest.mark.parametrize("solver", [None, "CLARABEL"])


@pytest.mark.parametrize(
    "clash",
    [
        (do.Decreasing(), do.Mean() >= 2.4),
        (do.Mean() <= 1, do.Mean() >= 2),
        (do.Mean() == 5,),
        (do.Pdf() <= 0.2,),
        (do.Probability(0, 1) >= 0.6, do.Probability(2, 3) >= 0.6),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("basis", "solver"), [*((basis, None) for basis in BASES), ("Spline", "CLARABEL")]
)
def test_the_conflict_holds_the_users_own_clashing_constraints(basis, solver, clash):
    with pytest.raises(do.InfeasibleError) as caught:
        problem(basis, "likelihood", do.Moment(2) <= 100, *clash).solve(solver=solver)
    assert set(caught.value.conflict) - {SUPPORT} == set(clash)
    assert all(str(constraint) in str(caught.value) for constraint in clash)


def test_supports_with_nothing_in_common_are_infeasible():
    supports = [do.Support(0, 1), do.Support(2, 3)]
    with pytest.raises(do.InfeasibleError) as caught:
        do.Problem(do.Spline(), do.Entropy(), supports).solve()
    assert caught.value.conflict == supports


def test_an_infeasible_error_keeps_its_conflict_between_processes():
    with pytest.raises(do.InfeasibleError) as caught:
        problem("Spline", "likelihood", do.Mean() == 5).solve()
    assert str(pickle.loads(pickle.dumps(caught.value)).conflict) == str(caught.value.conflict)


@pytest.mark.parametrize(
    "constraint", [do.Increasing().on(0, np.inf), do.Decreasing(), do.Pdf() >= 0.01], ids=str
)
def test_a_constraint_that_needs_infinite_mass_is_named(constraint):
    with pytest.raises((do.InfeasibleError, ValueError), match=re.escape(str(constraint))):
        do.Problem(do.LogSpline(), do.LogLikelihood(DATA), [constraint]).solve()


@pytest.mark.parametrize("constraint", [do.Cdf().on(5, 6) <= 0.5, do.Pdf().on(5, 6) >= 1], ids=str)
def test_a_false_bound_beyond_the_support_is_not_ignored(constraint):
    with pytest.raises((do.InfeasibleError, ValueError), match=re.escape(str(constraint))):
        problem("Spline", "likelihood", constraint).solve()


@pytest.mark.parametrize(
    "known", [[], [do.Support(0, np.inf)], [do.Mean() == 0]], ids=["line", "half line", "mean"]
)
def test_entropy_is_unbounded_where_mass_can_escape(known):
    with pytest.raises(do.UnboundedError, match="Support"):
        do.Problem(do.LogSpline(), do.Entropy(), known).solve()


@both_routes
@pytest.mark.parametrize("data", [[2.5], [7, 7, 7]], ids=str)
def test_a_spike_on_one_value_is_unbounded_and_located(data, solver):
    with pytest.raises(do.UnboundedError, match=str(data[0])):
        do.Problem(do.LogSpline(), do.LogLikelihood(data)).solve(solver=solver)


@pytest.mark.parametrize(
    "remedy", [do.FisherInformation() <= 4, do.LogPdf(2).between(-4, 4)], ids=str
)
def test_a_smoothness_bound_turns_the_spike_into_a_density(remedy):
    fit = do.Problem(do.LogSpline(), do.LogLikelihood([2.5]), [remedy]).solve()
    assert fit.density.mode() == pytest.approx(2.5, abs=0.01)


def test_an_unknown_solver_is_named():
    with pytest.raises(ValueError, match="NOSUCH"):
        problem("Spline", "likelihood").solve(solver="NOSUCH")


@pytest.mark.parametrize(
    ("basis", "term", "message"),
    [
        (do.Spline(degree=0), do.FisherInformation() <= 1, r"FisherInformation.*Spline\(degree=1"),
        (do.LogSpline(degree=0), do.FisherInformation() <= 1, r"FisherInformation.*degree=1"),
        (do.Spline(degree=1), do.Roughness() <= 1, r"Roughness.*Spline\(degree=2"),
        (do.Spline(degree=0), do.Convex(), r"Convex.*Spline\(degree="),
        (do.LogSpline(degree=1), do.LogPdf(2).between(-1, 1), r"LogPdf.*Spline\(degree=2"),
        (do.Fourier(), do.Convex(), r"Convex.*Spline\(\)"),
        (do.Spline(), do.Unimodal(mode=9), r"Unimodal.*outside"),
    ],
    ids=str,
)
def test_a_pairing_that_means_nothing_is_refused_by_name(basis, term, message):
    with pytest.raises(ValueError, match=message):
        do.Problem(basis, OBJECTIVES["likelihood"], [SUPPORT, term]).solve()


def test_a_bounded_value_is_not_called_unbounded_because_cells_empty():
    known = [do.Support(0, np.inf), do.Pdf() <= 2.7, do.Moment(6, about=0.5) <= 0.007]
    basis = do.LogSpline(cells=40, degree=1, span=(0, 1))
    assert 0.1 < do.Problem(basis, do.Variance(), known).solve().value < 0.007 ** (1 / 3)
