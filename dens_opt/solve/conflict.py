"""An infeasible problem, explained: which constraints clash, by how much, and the proof."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from ..arrays import LINE, Interval
from ..errors import ConvergenceError, InfeasibleError, UnboundedError
from ..extremal.columns import Extreme
from ..extremal.region import is_taken
from ..extremal.worst_case import worst_case
from ..grid.statistic import UNIT, Statistic
from ..notation import show, show_interval
from ..terms.functional import NOTHING, Bound, Functional
from ..terms.moment_problem import open_anchors
from ..terms.statement import Statement
from ..terms.support import Support
from ..terms.term import Constraint

ROUNDED = "If the values are rounded, give each a band: F.between(value - error, value + error)."
SEARCH = 2  # an effort
MAX_EXPLAINED = 3  # bounds whose reach is reported

Constraints = Sequence[Constraint]
Optimum = Callable[[Functional, Constraints], float]
"""The greatest value of a functional under constraints; it raises `InfeasibleError` if none."""


def feasibility(statement: Statement) -> Extreme | None:
    """Whether any distribution at all satisfies those constraints that can be asked about."""
    for asked in _stages(statement):
        found = None
        with suppress(ValueError, ConvergenceError):
            # A search within a search is too slow for an explanation, which then does without it.
            found = worst_case(Statement(NOTHING, [*asked, *_prior_support(statement)]), 1, 1)
        if found is not None and not found.feasible:
            break
    return found


def require_possible(statement: Statement, span: Interval) -> None:
    """A solver can take long to give up on bounds that no distribution on the span meets."""
    if statement.dimension == 1:
        quick = [each for each in statement.constraints if _effort(each) < SEARCH]
        plain = Statement(NOTHING, [*quick, *_prior_support(statement), Support(*span)])
        if (found := feasibility(plain)) and not found.feasible:
            raise InfeasibleError("", statement.constraints)


def _stages(statement: Statement) -> list[list[Constraint]]:
    """Ever more of the constraints that can be asked about, and ever slower to ask about."""
    taken = [constraint for constraint in statement.constraints if is_taken(constraint)]
    return [
        [constraint for constraint in taken if _effort(constraint) <= most]
        for most in sorted({0, *map(_effort, taken)})
    ]


def _effort(constraint: Constraint) -> int:
    """A shape takes more columns, a variance or a tail mean a search, and a mode the longest."""
    if constraint.is_union:
        return 3
    if not constraint.bounds:
        return int(not isinstance(constraint, Support))
    return SEARCH if open_anchors(Statement(NOTHING, constraint)) else 0


def _prior_support(statement: Statement) -> list[Constraint]:
    """What the objective says of the support, as a constraint."""
    own = any(support.lattice for support in statement.supports())
    return [
        Support()._with(interval=statement.support(), lattice=None if own else statement.lattice())
    ]


def no_distribution(statement: Statement) -> InfeasibleError:
    """For a statement that `feasibility` has found impossible."""
    ground = [*statement.supports(), *_prior_support(statement)]

    def optimum(objective: Functional, constraints: Constraints) -> float:
        found = worst_case(Statement(objective, [*ground, *constraints]), 1, most_searched=1)
        if not found.feasible:
            raise InfeasibleError("")
        return found.value

    *earlier, candidates = ([c for c in asked if c not in ground] for asked in _stages(statement))
    candidates = next((asked for asked in earlier if clashes(asked, optimum)), candidates)
    conflict = _minimal(candidates, optimum)
    proof = worst_case(Statement(NOTHING, [*ground, *conflict]), 1)
    lines = [
        f"no density can satisfy {_listed(conflict, statement)}.",
        *_reaches(conflict, optimum),
    ]
    certificate = proof.certificate and _tidied(proof.certificate)
    if certificate is not None:
        shaped = any(not constraint.bounds for constraint in conflict)
        where = "on average under every such shape" if shaped else "on the support"
        lines.append(
            f"Certificate: {certificate} ≥ 0 {where}, yet these bounds make its expectation "
            "negative."
        )
    if certificate is not None and proof.shortfall < 1e-4:
        lines.append(f"The miss is tiny. {ROUNDED}")
    return InfeasibleError("\n".join(lines), conflict, certificate=certificate)


def only_atoms(statement: Statement) -> InfeasibleError:
    """For bounds on the very edge of what is possible."""
    conflict = statement.beyond_support()
    return InfeasibleError(
        f"no density can satisfy {_listed(conflict, statement)}: only a distribution with atoms "
        f"comes near these bounds. {ROUNDED}",
        conflict,
    )


def in_basis(
    statement: Statement,
    error: InfeasibleError,
    basis: str,
    optimum: Optimum,
    richer: Optimum,
    possible: bool,
) -> InfeasibleError:
    """For a problem that has no solution in its basis. `richer` solves in a far larger one.

    `possible` says that `feasibility` has found a distribution.
    """
    candidates = statement.beyond_support()
    named = [c for c in candidates if c in error.conflict]
    conflict = _minimal(named if clashes(named, optimum) else candidates, optimum)
    found = "there is" if error.proven else "a local search found"
    lines = [f"{found} no density in {basis} that satisfies {_listed(conflict, statement)}."]
    lines += _reaches(conflict, optimum)
    if (possible and all(map(is_taken, conflict))) or not clashes(conflict, richer):
        lines.append(
            "Other distributions can, but this basis cannot: try more cells or terms, a wider "
            "span, or another basis."
        )
    else:
        lines.append("A far larger basis has none either, so probably no density can do this.")
    return InfeasibleError("\n".join(lines), conflict, error.proven)


def _listed(conflict: Constraints, statement: Statement) -> str:
    where = " and ".join(map(str, statement.supports())) or (
        f"X in {show_interval(statement.support())}" * (statement.support() != LINE)
    )
    names = " and ".join(each.name for each in conflict) or "the objective's own needs"
    return f"{names} with {where}" if where else f"{names} on the whole line (no Support is stated)"


def clashes(constraints: Constraints, optimum: Optimum) -> bool:
    try:
        optimum(NOTHING, constraints)
    except InfeasibleError:
        return True
    except (ConvergenceError, UnboundedError, ValueError):
        pass  # Without a verdict, the constraint under test stays in the conflict.
    return False


def _minimal(constraints: Constraints, optimum: Optimum) -> list[Constraint]:
    """Drop each constraint, the last first, without which the rest still clash."""
    kept = list(constraints)
    for constraint in reversed(constraints):
        rest = [other for other in kept if other is not constraint]
        if clashes(rest, optimum):
            kept = rest
    return kept


def _reaches(conflict: Constraints, optimum: Optimum) -> list[str]:
    """How far a bound would have to move, if the others stay."""
    lines = []
    count = 1 if any(_effort(each) >= SEARCH for each in conflict) else MAX_EXPLAINED
    for bound in [each for each in conflict if isinstance(each, Bound)][-count:]:
        rest = [other for other in conflict if other is not bound]
        for sign, wanted, word in (
            (1, bound.lower, "reach at most"),
            (-1, bound.upper, "be at least"),
        ):
            with suppress(InfeasibleError, UnboundedError, ConvergenceError, ValueError):
                reach = (
                    sign * optimum(sign * bound.functional, rest) if np.isfinite(wanted) else np.nan
                )
                if sign * reach < sign * wanted:
                    reach *= abs(reach) > 1e-6 * abs(wanted)  # What is left is the outward margin.
                    digits = int(np.clip(3 + np.log10(abs(wanted / (wanted - reach)) + 1), 5, 15))
                    lines.append(
                        f"{bound.functional} {'can' if sign > 0 else 'must'} {word} "
                        f"{show(reach + 0.0, digits)}, so its bound "
                        f"{show(wanted)} must move by {abs(wanted - reach):.3g}."
                    )
    return lines


def _tidied(certificate: Statistic) -> Statistic:
    """Scaled so that its largest weight is 1. It is zero where the bounds contradict as sums."""
    largest = max((abs(weight) for weight, piece in certificate.terms if piece != UNIT), default=0)
    return certificate * (1 / largest) if largest else Statistic()
