"""How far the density is from one that the user believes in: Wets's "Bayesian" knowledge."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Array, Interval
from ..grid import quadrature
from ..grid.cumulative import LowerTail
from ..grid.local import Local
from ..grid.measure import Function
from ..grid.measured import Measured
from ..grid.model import Facts, Grid, Model
from ..grid.peaks import peaks
from ..grid.requirement import Requirement, Rows
from ..grid.space import Space
from ..lattice import Lattice
from ..program.expression import Expression, apply, constant, norm
from ..program.integrands import SQRT, SQUARE
from ..reference import Reference
from .entropy import Entropy
from .functional import Functional
from .term import exactly

METRICS = {
    "l1": "∫ |h - r|",
    "l2": "‖h - r‖₂",
    "sup": "sup |h - r|",
    "hellinger": "Hellinger(h, r)",
    "kl": "KL(h ‖ r)",
    "kolmogorov": "sup |F - R|",
    "wasserstein": "∫ |F - R|",
}
DISCRETE = ("l1", "hellinger", "kl", "kolmogorov")
JOINT = ("hellinger", "kl")
POLE = 1e14  # a height, in standard units, that only an infinite one reaches


class Distance(Functional):
    """The distance from h to a reference density r, whose distribution function is R.

    In a linear basis an upper bound is convex in every metric, and so is a penalty in all but
    "hellinger".

    reference: a SciPy distribution, a `Density` or a function. What a distribution has outside
        the support counts; a function is used on the support alone.
    metric: "l1", "l2" or "sup" of h - r; "hellinger", √(1 - ∫ √(h r)); "kl", ∫ h log(h / r);
        "kolmogorov", sup |F - R|; "wasserstein", ∫ |F - R|.
    """

    positive, advice = True, f"use one of {', '.join(JOINT)}"

    def __init__(self, reference: Any, metric: str) -> None:
        if metric not in METRICS:
            raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")
        self.reference, self.metric = Reference(reference, "the reference"), metric
        self._entropy = Entropy(reference)
        self.dimensions = self.reference.dimensions if metric in JOINT else exactly(1)
        if self.reference.dimension not in self.dimensions:
            raise ValueError(f"{self.name} has no meaning in several dimensions: {self.advice}")

    def express(self, model: Model) -> Expression:
        discrete, reference = bool(model.space.lattice), self.reference
        if discrete and self.metric not in DISCRETE:
            raise ValueError(f"{self.name} needs a continuous support; use one of {DISCRETE}")
        if reference.is_distribution and reference.discrete != discrete:
            raise ValueError(f"{self.name} compares a discrete distribution with a continuous one")
        return getattr(_Comparison(self, model), self.metric)()

    def excess(self, model: Model, bound: float) -> Rows:
        if self.metric not in ("l2", "hellinger") or bound <= 0:
            return super().excess(model, bound)
        # The square is smooth, and for "hellinger" convex.
        squared = getattr(_Comparison(self, model), f"{self.metric}_squared")()
        return Rows(squared - bound**2, constant(2 * bound), bound**2)

    def logarithms(self) -> list[Reference]:
        return [self.reference] * (self.metric == "kl")

    def domain(self) -> tuple[Interval, Lattice | None]:
        return self._entropy.domain() if self.metric == "kl" else super().domain()

    def requirements(self, space: Space) -> list[Requirement]:
        if self.metric in JOINT:
            return []
        some = Measured(space, Grid(space.edges), space.start).normalized()
        value = self.express(some)
        if not value.offset[0] < 1e12 * max(value.unit, space.units.scale):
            raise ValueError(
                f"{self.name} is infinite for every density of this basis, because of the "
                'reference\'s pole or heavy tail: use "l1", "hellinger" or "kolmogorov"'
            )
        return []

    def landmarks(self, facts: Facts) -> list[float]:
        return self._entropy.landmarks(facts)

    def __repr__(self) -> str:
        return METRICS[self.metric]


class _Comparison:
    """Each metric on the stretch where h lives, plus what r alone has beyond it."""

    def __init__(self, term: Distance, model: Model) -> None:
        self.term, self.model, self.reference = term, model, term.reference
        model.attend(self.reference)

    @cached_property
    def covered(self) -> Interval:
        return tuple(self.model.units.user(self.model.edges[[0, -1]]))

    def l1(self) -> Expression:
        below, above = self._cdf(np.array([self._before_first(), self.covered[1]]))
        whole, model = self._cdf(np.array([np.inf]))[0], self.model
        covered = above - below
        if model.space.lattice:  # It may have mass between the points too.
            covered = model.integral(lambda at: Expression(self._density(at))).offset[0]
        return model.absolute(self.term, self._difference) + max(whole - covered, 0)

    def l2_squared(self) -> Expression:
        limits = tuple(self.model.edges[[0, -1]])
        inside = self.model.integral(lambda at: apply(SQUARE, self._difference(at)), limits)
        return (inside + self._squares_beyond()) / self.model.height

    def l2(self) -> Expression:
        if (squared := self.l2_squared()).is_constant:
            return apply(SQRT, squared)
        z, weights = self.model.measure.rule(self.model.edges)
        roots = self._difference(self.model.at(z)) * np.sqrt(weights)
        return norm(roots, self._squares_beyond()) / np.sqrt(self.model.height)

    def sup(self) -> Expression:
        ends = np.array([end for end in self.reference.support if np.isfinite(end)])
        if ends.size and (self.reference.logpdf(ends) == np.inf).any():
            return constant(np.inf)
        tops = [peaks(self.reference.pdf, edges, 0, 1e-12, 1e-9)[1] for edges in self._beyond()]
        least = np.concatenate([[0], *tops]).max() * self.model.height
        found = self.model.supremum(self.term, self._difference, least)
        return (constant(np.inf) if found.offset[0] > POLE else found) / self.model.height

    def hellinger_squared(self) -> Expression:
        return 1 - self.model.integral(lambda at: at.root() * np.sqrt(self._density(at)))

    def hellinger(self) -> Expression:
        return apply(SQRT, self.hellinger_squared())

    def kl(self) -> Expression:
        return -self.term._entropy.express(self.model)

    def kolmogorov(self) -> Expression:
        least = self._cdf(np.array([self._before_first()]))[0]
        lattice = self.model.space.lattice
        between = lattice and self.reference.is_distribution
        curve = self._at_and_before if between else self._cdf_difference
        return self.model.supremum(self.term, curve, least)

    def _at_and_before(self, at: Local) -> Expression:
        """At each discrete point, and just before it: R may have risen since the last one."""
        before = self._cdf_difference(at) - self._difference(at) / self.model.height
        rows = sparse.eye_array(2 * at.z.size, format="csr")
        return self._cdf_difference(at).combine(rows[:, ::2]) + before.combine(rows[:, 1::2])

    def wasserstein(self) -> Expression:
        def tail(x: Array) -> Array:
            return np.where(x < self.covered[1], self._cdf(x), self._sf(x))

        spread = self.model.expectation(lambda at: np.abs(at.z))
        if spread.is_constant and np.isinf(spread.offset[0]):
            return spread
        inside = self.model.absolute(self.term, self._cdf_difference)
        return inside * self.model.units.scale + self._integral_beyond(tail, self.model.units.scale)

    def _density(self, at: Local) -> Array:
        return self.reference.pdf(at.x) * self.model.height

    def _difference(self, at: Local) -> Expression:
        return at.pdf() - self._density(at)

    def _cdf_difference(self, at: Local) -> Expression:
        """From the nearer end, since along a long tail rounding errors would add up."""
        left = (at.z < self.model.centre) | (abs(self._cdf(np.array([np.inf]))[0] - 1) > 1e-7)
        masses = self.model.probabilities(
            np.where(left, -np.inf, at.z), np.where(left, at.z, np.inf)
        )
        return (masses - np.where(left, self._cdf(at.x), self._sf(at.x))) * np.where(left, 1, -1)

    def _before_first(self) -> float:
        lattice = self.model.space.lattice
        return self.covered[0] - (0.01 * lattice.spacing if lattice else 0)

    def _cdf(self, x: Array) -> Array:
        if self.reference.is_distribution:
            return self.reference.cdf(x)
        return self._beyond_point(x, 1)

    def _sf(self, x: Array) -> Array:
        return self.reference.sf(x) if self.reference.is_distribution else self._beyond_point(x, -1)

    def _beyond_point(self, x: Array, way: int) -> Array:
        """A function's mass to the left of x or, with `way` -1, to the right."""
        model, table = self.model, self._table
        tail = LowerTail(model.space, model.coefficients, way, *table)
        return tail.mass(way * model.measure.cut(model.units.standard(x))) * table[2].sum()

    @cached_property
    def _table(self) -> tuple[Function, Array, Array]:
        model, space = self.model, self.model.space

        def density(z: Array) -> Array:
            return self.reference.pdf(model.measure.inside(z)) * model.height

        return model.measure.spread(density, quadrature.with_tails(space.edges, space.domain, 20))

    def _beyond(self) -> list[Array]:
        """Cells of x on either side of where h lives."""
        lower, upper = (
            self.reference.support if self.reference.is_distribution else self.model.space.support
        )
        # The grid may reach so far that tails on its scale would leap over the reference's.
        own = self.model.units.user(self.model.space.edges[[0, -1]])
        marks = np.union1d(own, self.reference.quantiles(np.linspace(0.001, 0.999, 21)))
        stretches = marks, np.union1d(marks, self.covered)
        edges = np.union1d(*(quadrature.with_tails(x, (-np.inf, np.inf), 24) for x in stretches))
        sides = (lower, min(self.covered[0], upper)), (max(self.covered[1], lower), upper)
        return [part for side in sides if (part := quadrature.restrict(edges, side)).size]

    def _integral_beyond(self, f: Callable[[Array], Array], unit: float) -> float:
        total = 0.0
        for edges in self._beyond():
            edges, cells = quadrature.adapt(f, edges, least=1e-20)
            # What still counts this far away never dies out.
            remote = cells[np.abs(self.model.units.standard(edges[1:])) > 1e12].sum()
            total += np.inf if remote > 1e-3 * max(cells.sum(), unit) else cells.sum()
        return float(total)

    def _squares_beyond(self) -> float:
        return self._integral_beyond(lambda x: self.reference.pdf(x) ** 2 * self.model.height, 1)
