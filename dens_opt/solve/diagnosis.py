"""Why a problem has no solution, in the user's terms."""

import numpy as np

from ..errors import InfeasibleError, UnboundedError
from ..program.program import Solution
from .discretization import Discretization

HUGE = 1e6  # coefficients
FAR = 1e3  # spans


def infeasible(discretization: Discretization, solution: Solution) -> InfeasibleError:
    """Name the constraints that carry the certificate."""
    multipliers = discretization.program.split(np.abs(solution.multipliers) / solution.price)
    owners = {
        each.owner
        for each, weights in zip(discretization.imposed, multipliers, strict=True)
        if each.owner is not None and weights.sum() > 1e-7
    }
    conflict = [discretization.constraints[owner] for owner in sorted(owners)]
    proven = discretization.program.certifies(solution.multipliers, weight=0)
    return InfeasibleError(
        f"{'there is' if proven else 'a local search found'} no density in "
        f"{discretization.space.description} that satisfies {' and '.join(map(str, conflict))}",
        conflict,
        proven,
    )


def raise_if_unbounded(discretization: Discretization, history: list[Solution]) -> None:
    """Tell a value that rises for ever from one that levels off.

    While a spike sharpens, or mass moves off, each step gains as much as the one before.
    """
    space, last = discretization.space, history[-1]
    z, weights = space.measure.rule(discretization.grid.edges)
    masses = weights * space.pdf(last.coefficients, z)
    earlier = [solution for solution in history if solution.size <= last.size / 300]
    undiminished = last.size > HUGE and earlier and last.gap > max(earlier[-1].gap / 2, 1e-8)
    beyond = np.column_stack([space.edges[0] - z, z - space.edges[-1]])[:, np.isinf(space.support)]
    spans = beyond.max(axis=1, initial=0) / np.ptp(space.edges)
    if masses[spans > (1 if undiminished else FAR)].sum() > 0.01:
        raise UnboundedError(
            f"{discretization.objective} keeps rising as the mass moves off to infinity: "
            "state a finite Support, or bound a moment such as Variance()"
        )
    if not undiminished:
        return
    sharpening = masses * (masses > 3 * weights * space.pdf(earlier[-1].coefficients, z))
    if sharpening.sum() > 1e-8 or last.gap > 100:
        spike = space.units.user(z[(sharpening if sharpening.any() else masses).argmax()])
        raise UnboundedError(
            f"{discretization.objective} has no maximum in {space.description}: it grows without "
            f"limit as the density piles up at x = {spike:.4g}. Add a smoothness bound such as "
            "FisherInformation() <= c or LogPdf(2).between(-c, c), add a shape such as "
            "Decreasing() or LogConcave(), or use fewer cells"
        )
