"""Damped Newton steps on the Lagrangian (sequential quadratic programming).

Each step solves a quadratic model. Where the model's conditions clash they give way, all by the
same amount, at a price that rises until they hold or are shown not to.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..program.program import Outcome, Program, Solution
from .lifting import lifted
from .local_model import Iterate, LocalModel, Proposal
from .quadratic import Method, fastest

MAX_STEPS = 60
FEASIBLE = 1e-10
CONVERGED = 1e-11
MAX_PRICE = 1e9
MAX_DAMPING = 1e14
GROWTH = 30  # of the coefficients in one round, after which the caller takes a look
# The value can still rise by this many times a step's gain where a cell is emptying: the mass
# left there falls only as a root of its coefficient.
GAP_PER_GAIN = 10


def newton(
    program: Program,
    start: Array,
    previous: Solution | None = None,
    method: Method = fastest,
    precision: float = CONVERGED,
) -> Solution:
    """Solve to `precision` in value, reusing what `previous` learnt on a nearby program.

    A rough precision, such as a bootstrap's, also lets the conditions miss by as much.
    """
    found = _steps(lifted(program, start.size), start, previous, method, precision)
    return replace(
        found,
        coefficients=found.coefficients[: start.size],
        multipliers=found.multipliers[: sum(program.row_counts)],
        beyond=None if found.beyond is None else found.beyond[: start.size],
    )


def _steps(
    program: Program, start: Array, previous: Solution | None, method: Method, precision: float
) -> Solution:
    here = Iterate(program, program.normalize(start, program.mass(start)))
    multipliers, count = _first_multipliers(here), here.rows.size
    state = Solution(Outcome.UNFINISHED, here.coefficients, multipliers[:count])
    hessian, price, damping, share = None, 10.0, 1e-2, 1.0
    if previous is not None and previous.hessian is not None and not program.auxiliary:
        hessian, price, damping = previous.hessian, previous.price, previous.damping
        if previous.multipliers.size == count:
            multipliers[:count] = previous.multipliers
    earlier, converged, feasible = np.inf, max(precision, CONVERGED), max(precision, FEASIBLE)
    limit = GROWTH * max(np.abs(start).max(), 10)
    for _ in range(MAX_STEPS):
        if hessian is None:
            hessian = here.point.hessian(program.lagrangian(multipliers[:count]))
        if damping > MAX_DAMPING or not np.isfinite(hessian.sum() + here.merit(1)):
            return replace(state, outcome=Outcome.FAILED)
        model = LocalModel(here, hessian, multipliers, damping, method)
        proposal = model.propose(here.rows, price, min(price * 100**share, MAX_PRICE))
        if proposal is None:
            damping, hessian = damping * 100, None
            continue
        former, multipliers, step = multipliers, proposal.multipliers, proposal.step
        giving_way = proposal.shortfall > FEASIBLE
        if not giving_way:
            needed = 2 * float(np.abs(multipliers[1:count]).sum())
            price = max(needed, 1.0, np.sqrt(needed * price))
        progress = max(here.violation - proposal.shortfall, 0)
        gain = price * progress - float(here.gradient @ step)
        change = float(step @ model.hessian @ step + abs(multipliers[count:] @ here.room))
        change += float(np.abs(multipliers[:count]) @ np.clip(-here.rows, 0, 1e300))
        gap = GAP_PER_GAIN * change
        state = Solution(
            Outcome.UNFINISHED, here.coefficients, multipliers[:count], gap, hessian, price, damping
        )
        if giving_way and price >= MAX_PRICE and progress < 1e-4 * here.violation:
            return replace(state, outcome=Outcome.INFEASIBLE)
        # Once convergence is quadratic, this step is known to leave less than is worth another.
        quadratic = damping < 1e-4 and share == 1 and earlier < np.inf
        left = change * min(30 * change / earlier, 1) if quadratic else change
        # Two negligible steps in a row show that rounding allows no more precision.
        small = left <= precision or max(change, earlier) <= CONVERGED
        settled = small and left * max(damping, 1) <= converged and not giving_way
        earlier = change + 1e-300
        there, share = _line_search(
            model, proposal, price, -CONVERGED if settled or change <= CONVERGED else gain
        )
        if not program.resolves(there.coefficients):
            return replace(state, beyond=there.coefficients)
        # Rounding can block the last digits; what has been reached then is judged by the check.
        blocked = share < 1e-2 and change <= 1e-8 and there.violation <= 100 * FEASIBLE
        if blocked or (settled and share == 1 and there.violation <= feasible):
            return replace(
                state,
                outcome=Outcome.SOLVED,
                coefficients=there.coefficients,
                gap=GAP_PER_GAIN * left,
            )
        if giving_way and progress < 0.5 * here.violation and (share > 0.3 or gain < 1e-6 * price):
            price = min(price * 10, MAX_PRICE)
        damping = max(damping / 30 if share == 1 else max(damping, 1e-4) / max(share, 0.01), 1e-6)
        here, hessian = there, None
        if change > 1e-3:
            # Far from the answer, a convex condition that slackens will soon be met again.
            fading = np.append(program.bowed, np.zeros(here.room.size, bool))
            multipliers = np.where(fading, np.maximum(multipliers, former / 3), multipliers)
        state = replace(state, coefficients=here.coefficients, price=price, damping=damping)
        if np.abs(here.coefficients).max() > limit:
            break
    return state


def _first_multipliers(here: Iterate) -> Array:
    """For the mass, that at which rescaling the density gains nothing.

    A convex condition gets a little too, so that the first step knows of its curvature.
    """
    rescaling = here.program.normalize(here.coefficients, 0.5) - here.coefficients
    multipliers = np.zeros(here.rows.size + here.room.size)
    multipliers[: here.rows.size] = 0.3 * here.program.bowed
    multipliers[0] = -(here.gradient @ rescaling) / (here.jacobian[:1] @ rescaling)[0]
    return multipliers


def _line_search(
    model: LocalModel, proposal: Proposal, price: float, gain: float
) -> tuple[Iterate, float]:
    """The first point along the step that gains a little of `gain`, and its share of the step."""
    here, step = model.here, proposal.step
    merit = here.merit(price)
    noise = 1e-14 * (1 + abs(merit)) + (FEASIBLE if gain < 0 else 1e-13) * price
    for share in 0.4 ** np.arange(20):
        there = Iterate(here.program, here.coefficients + share * step)
        target = merit - share * min(1e-2 * gain, gain) + noise
        if there.merit(price) <= target:
            return there, float(share)
        if share == 1 and here.program.curved.any() and np.isfinite(there.merit(price)):
            # Curved conditions can reject a good step; aim again, allowing for their bend.
            moved = (here.jacobian @ (there.coefficients - here.coefficients))[: here.rows.size]
            again = model.propose(np.append(here.rows[0], (there.rows - moved)[1:]), price, price)
            if again is not None:
                there = Iterate(here.program, here.coefficients + again.step)
                if there.merit(price) <= target:
                    return there, 1.0
    return here, 0.0
