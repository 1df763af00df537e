"""Damped Newton steps on the Lagrangian (sequential quadratic programming).

Each step solves a quadratic model. Where the model's conditions clash they give way, all by the
same amount, at a price that rises until they hold or are shown not to.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..program.program import Outcome, Program, Solution
from .lifting import lifted
from .local_model import Iterate, LocalModel, Proposal
from .quadratic import Method, fastest

MAX_STEPS = 60
FEASIBLE = 1e-10
RAZOR = 2e-8  # Conditions that clash by less than this are as good as met.
CONVERGED = 1e-11
NOISE = 1e-8  # the most that rounding in a step's quadratic program is taken to change
UNPROVEN = 1e-3  # the least gap of a point that no step has shown to be stationary
MAX_PRICE = 1e9
MAX_DAMPING = 1e14
MEMORY = 4  # A step need only beat the worst of this many iterates, so it can cut across a bend.
CORRECTIONS = 2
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


@dataclass
class _Controls:
    """What steers the steps, and how each step's fate changes it."""

    price: float = 10.0
    """Of a unit of violation."""
    damping: float = 1e-2
    share: float = 1.0
    """Of the last step, that was taken."""
    setbacks: int = 0

    def gives_way(self, proposal: Proposal) -> bool:
        """A tiny shortfall counts too if it buys much, as where only infinite mass would do."""
        return proposal.shortfall > min(max(1e-3 / self.price, FEASIBLE), RAZOR)

    def outbid(self, multipliers: Array) -> None:
        needed = 2 * float(np.abs(multipliers).sum())
        self.price = min(max(needed, 1.0, (needed * self.price) ** 0.5), MAX_PRICE)

    def insist(self, mended: float) -> None:
        """After a step that could mend only this share of the violation."""
        if mended < 0.5:
            self.price = min(self.price * (10 if mended > 0.01 else 100), MAX_PRICE)

    def took(self, share: float, curved: bool) -> None:
        """Damping that has often proved too weak for a bend is released more slowly."""
        self.share, self.setbacks = share, self.setbacks + (share < 1 and curved)
        if share == 1:
            self.damping = max(self.damping / (4 if self.setbacks > 3 else 30), 1e-6)
        else:
            self.damping = max(self.damping, 1e-4) / max(share, 0.01)


def _steps(
    program: Program, start: Array, previous: Solution | None, method: Method, precision: float
) -> Solution:
    here = first = Iterate(program, program.normalize(start, program.mass(start)))
    multipliers, count = _first_multipliers(here), here.rows.size
    state = Solution(Outcome.UNFINISHED, here.coefficients, multipliers[:count])
    hessian, controls = None, _Controls()
    if previous is not None and previous.hessian is not None and not program.auxiliary:
        hessian = previous.hessian
        # At the highest price, one poor step towards the new points' rows would be the last.
        controls = _Controls(min(previous.price, MAX_PRICE / 1e4), previous.damping)
        if previous.multipliers.size == count:
            multipliers[:count] = previous.multipliers
    earlier, recent = np.inf, deque([here], MEMORY if program.curved.any() else 1)
    limit = GROWTH * max(np.abs(start).max(), 10)
    for _ in range(MAX_STEPS):
        if hessian is None:
            hessian = here.point.curvature(program.lagrangian(multipliers[:count]))
        damping = controls.damping
        if damping > MAX_DAMPING or not np.isfinite(hessian.sum() + here.merit(1)):
            return replace(state, outcome=Outcome.FAILED)
        model = LocalModel(here, hessian, multipliers, damping, method)
        most = min(controls.price * 100**controls.share, MAX_PRICE)
        if (proposal := model.propose(here.rows, controls.price, most)) is None:
            controls.damping, hessian = damping * 100, None
            continue
        former, multipliers = multipliers, proposal.multipliers
        giving_way = controls.gives_way(proposal)
        if proposal.shortfall <= FEASIBLE:
            controls.outbid(multipliers[1:count][(program.elastic | (here.rows > FEASIBLE))[1:]])
        price, change = controls.price, model.change(proposal)
        progress = max(here.violation - proposal.shortfall, 0)
        gain = price * progress - float(here.gradient @ proposal.step)
        gap = GAP_PER_GAIN * change * max(damping, 1)
        state = Solution(
            Outcome.UNFINISHED, here.coefficients, multipliers[:count], gap, hessian, price, damping
        )
        if change < 1e-16 and damping > 1e6:  # Rounding has left no step to take.
            return replace(state, outcome=Outcome.FAILED)
        if giving_way and (verdict := _verdict(here, multipliers, price, progress)):
            return _stopped(replace(state, outcome=verdict), recent)
        # Once convergence is quadratic, this step is known to leave less than is worth another.
        quadratic = damping < 1e-4 and controls.share == 1 and earlier < np.inf
        left = change * min(30 * change / earlier, 1) if quadratic else change
        # Two negligible steps in a row show that rounding allows no more precision.
        small = left <= precision or max(change, earlier) <= CONVERGED
        settled = small and left * max(damping, 1) <= max(precision, CONVERGED) and not giving_way
        # Nor does it if tiny steps have stopped shrinking, as an interior-point method's do.
        stagnant = 0.9 * earlier < change and change * max(damping, 1) <= NOISE
        # The curvature of a condition that has just been let go can make any step look small.
        held, holds = (np.abs(m[:count][program.curved]).sum() for m in (former, multipliers))
        released = held > 10 * holds + CONVERGED
        earlier = change + 1e-300
        there, share = _line_search(
            model,
            proposal,
            price,
            max(each.merit(price) for each in (recent if change > 100 * NOISE else [here])),
            -CONVERGED if settled or change <= CONVERGED else gain,
        )
        if not program.resolves(there.coefficients):
            # If a finer grid has not helped, the step ends where the mass is infinite.
            again = here is first and previous is not None and previous.beyond is not None
            return replace(
                state,
                beyond=there.coefficients,
                damping=max(damping * 10, 0.1) if again else damping,
            )
        # Rounding can block the last digits; what has been reached then is judged by the check.
        blocked = share < 1e-2 and change * max(damping, 1) <= NOISE and there.violation <= RAZOR
        met = there.violation <= max(precision, FEASIBLE) + proposal.shortfall
        met |= here.violation / 2 < there.violation < RAZOR / 2
        done = blocked or (met and not giving_way and (stagnant or (settled and share == 1)))
        if done and not released:
            walls = zip(reversed(program.walls), reversed(multipliers), strict=False)
            return replace(
                state,
                outcome=Outcome.SOLVED,
                coefficients=there.coefficients,
                gap=GAP_PER_GAIN * left + model.unseen(proposal),
                forgone=sum(wall.margin * multiplier for wall, multiplier in walls),
            )
        if giving_way and (share > 0.3 or gain < 1e-6 * price):
            controls.insist(progress / max(here.violation, FEASIBLE))
        controls.took(share, bool(program.curved.any()))
        recent.append(here := there)
        hessian = None
        if change > 1e-3 and program.bowed.any():
            # Far from the answer, a convex condition that slackens will soon be met again.
            fading = np.flatnonzero(program.bowed)
            multipliers = multipliers.copy()
            multipliers[fading] = np.maximum(multipliers[fading], former[fading] / 3)
        if np.abs(here.coefficients[: start.size]).max() > limit:
            break
    return replace(
        state, coefficients=here.coefficients, price=controls.price, damping=controls.damping
    )


def _verdict(here: Iterate, multipliers: Array, price: float, progress: float) -> Outcome | None:
    """On a step whose conditions give way: whether to stop."""
    # Conditions that are not convex may clash in the model, and yet be met after a few steps.
    own, mending = multipliers[: here.rows.size], progress > 0.1 * here.violation
    if here.clashes(multipliers) and (not mending or here.program.certifies(own, weight=0)):
        # Nothing has been shown beyond the grid. A curved row without a slope lies there, and so
        # may the mass that an exponential seems to lack.
        rows = np.flatnonzero(here.program.curved & (own != 0))
        seen = abs(here.jacobian[rows]).sum(axis=1).all()
        seen &= not here.program.conditions[0].expression.parts or multipliers[0] > -1e-6 * price
        return Outcome.INFEASIBLE if seen else Outcome.STUCK
    if price < MAX_PRICE or progress >= 1e-3 * here.violation:
        return None
    # Only the logarithm of a vanishing density pulls as hard as this price.
    squeezed = here.violation < 1e-6 and np.abs(here.gradient).max() > 1e-3 * price
    return Outcome.INFEASIBLE if squeezed else Outcome.STUCK


def _stopped(state: Solution, recent: deque[Iterate]) -> Solution:
    """Where a density all but vanishes, rounding can leave a feasible point without a step."""
    *earlier, here = recent
    if state.outcome is Outcome.STUCK and here.violation <= RAZOR / 2 and here.program.nonconvex:
        gain = abs(earlier[-1].cost - here.cost) if earlier else 0
        return replace(state, outcome=Outcome.SOLVED, gap=max(GAP_PER_GAIN * gain, UNPROVEN))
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
    model: LocalModel, proposal: Proposal, price: float, merit: float, gain: float
) -> tuple[Iterate, float]:
    """The first point along the step that beats `merit` by a little of `gain`, and its share."""
    noise = 1e-14 * (1 + abs(merit)) + (FEASIBLE if gain < 0 else 1e-13) * price
    for share in (0.4**k for k in range(20)):
        target = merit - share * min(1e-2 * gain, gain) + noise
        if (there := _reaching(target, model, proposal, price, share)) is not None:
            return there, share
    return model.here, 0.0


def _reaching(
    target: float, model: LocalModel, proposal: Proposal, price: float, share: float
) -> Iterate | None:
    """Curved conditions can reject a good step. It is then aimed again, allowing for their bend."""
    here, program = model.here, model.here.program
    there, worst = Iterate(program, here.coefficients + share * proposal.step), np.inf
    curved = program.curved.copy()
    priced = np.flatnonzero(proposal.multipliers[: curved.size])
    # Normalizing moves the bend of the mass into any bound on log h.
    curved[0] = bool(program.conditions[0].expression.parts) and not curved[priced[1:]].all()
    for _ in range(CORRECTIONS):
        if not (curved.any() and target < there.merit(price) < worst):
            break
        if not there.cost + proposal.multipliers[priced] @ there.rows[priced] <= target:
            break  # Mending the conditions would not be enough.
        moved = (here.jacobian @ (there.coefficients - here.coefficients))[: curved.size]
        bend = np.nan_to_num(np.where(curved, there.rows - here.rows - moved, 0))
        if (again := model.propose(here.rows + bend / share, price, price)) is None:
            break
        there, worst = (
            Iterate(program, here.coefficients + share * again.step),
            there.merit(price),
        )
    return there if there.merit(price) <= target else None
