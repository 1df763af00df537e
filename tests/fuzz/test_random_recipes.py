"""A slice of the random calls of the recipes, and tests of their judge."""

from dataclasses import replace

import pytest

from tests.fuzz.cases import RIGHT, WRONG
from tests.fuzz.recipes import Bounds, draw_recipe

SEEDS = range(210, 250)  # a run without a call that takes seconds


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_call_is_answered_or_rightly_refused(seed):
    verdict, details = draw_recipe(seed).verdict()
    assert verdict in RIGHT, details


def test_the_judge_sees_bounds_that_leave_out_the_truth():
    cases = map(draw_recipe, SEEDS)
    case = next(each for each in cases if isinstance(each, Bounds) and not each.contradiction)
    assert case.verdict(lambda call: replace(call(), lower=1e300))[0] == WRONG
