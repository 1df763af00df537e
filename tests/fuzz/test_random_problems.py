"""A slice of the random problems of benchmarks/reliability.py, and tests of their judge."""

from dataclasses import replace

import numpy as np
import pytest

import dens_opt as do
from tests.fuzz import cases
from tests.fuzz.cases import RIGHT, draw_case

SEEDS = range(4080, 4120)  # a run without a problem that takes many seconds
SUBTLE = {
    200260: "a sixth moment in small units",
    202272: "a function that only rounding puts on a discrete point",
    203839: "a ceiling that takes the whole price of the mass",
    300029: "steps that normalizing lifts through a ceiling",
    300689: "a small variance that the basis's own starts all meet in the same poor place",
    301843: "a dip between sparse points beyond the core of an exponential family",
    304372: "a ceiling at one point, which the mass can pass on either side",
    402115: "a spike between the nodes of an emptying cell",
    500702: "a further start that climbs back from far below, as if for ever",
    500933: "an empty tail that rises towards the end of the support",
    602037: "a step that the tangent of a Hellinger distance seems to forbid",
}


@pytest.mark.parametrize("seed", [*SEEDS, *SUBTLE])
def test_a_random_problem_is_solved_or_rightly_refused(seed):
    verdict, details = draw_case(seed).verdict()
    assert verdict in RIGHT, details


@pytest.mark.parametrize("seed", SEEDS[::3])
@np.errstate(all="ignore")
def test_the_constraints_hold_for_the_density_that_they_were_drawn_round(seed):
    case = draw_case(seed)
    assert case.gauge.mass == pytest.approx(1, abs=1e-7)
    assert all(known.miss(case.gauge) < 1e-7 for known in case.known)


def test_the_judge_sees_a_wrong_value_a_poor_optimum_and_a_broken_constraint():
    case = draw_case(4081)
    problem = case.problem()

    def misreported(work):
        fit = work()
        return replace(fit, value=fit.value + 1e-4)

    def flat(_):
        return do.Problem(
            problem.basis,
            problem.objective,
            [problem.constraints[0], do.Increasing(), do.Decreasing()],
        ).solve()

    def unconstrained(_):
        return do.Problem(problem.basis, problem.objective, problem.constraints[:1]).solve()

    assert case.verdict()[0] == cases.SOLVED
    assert "the value is" in case.verdict(misreported)[1]
    assert "below the floor" in replace(case, known=[]).verdict(flat)[1]
    assert "is missed by" in case.verdict(unconstrained)[1]
