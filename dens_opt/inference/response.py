"""How functionals of a solution respond to the data, by differentiating the KKT conditions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import lstsq

from ..arrays import Array, dense
from ..grid.discretized import Discretized
from ..grid.models import measured
from ..program.expression import Expression
from ..program.point import Point
from ..solve.discretization import Discretization
from ..terms.functional import Functional, weight_in
from ..terms.term import Term

DEPENDENT = 1e-11  # the share of a binding row, beyond the others, that is only rounding


class Response:
    """Derivatives with the binding rows held fixed. Each has a column for each functional."""

    def __init__(
        self,
        problem: Discretization,
        coefficients: Array,
        binding: Array,
        functionals: Sequence[Functional],
    ) -> None:
        self.problem, self._point = problem, Point(coefficients)
        program, point = problem.program, self._point
        rows = np.vstack([dense(point.jacobian(c.expression)) for c in program.conditions])[binding]
        norms = np.linalg.norm(rows, axis=1) + 1e-300
        left, sizes, right = np.linalg.svd(rows / norms[:, None], len(rows) < coefficients.size)
        rank = np.count_nonzero(sizes > DEPENDENT)
        # From a force to the multipliers that balance it.
        prices = (left[:, :rank] / sizes[:rank] / norms[:, None]) @ right[:rank]
        free, multipliers = right[rank:], np.zeros(binding.size)
        multipliers[binding] = prices @ dense(point.jacobian(program.objective))[0]
        hessian = point.hessian(program.lagrangian(multipliers))
        self.gradients = gradients = self._gradients(functionals)
        self._moves = np.zeros_like(gradients)
        if free.size:
            self._moves = free.T @ lstsq(free @ hessian @ free.T, free @ gradients, cond=1e-13)[0]
        slopes = np.zeros((binding.size, len(functionals)))
        slopes[binding] = prices @ (gradients - hessian @ self._moves)
        self._row_slopes = program.split(slopes)

    def _gradients(self, functionals: Sequence[Functional]) -> Array:
        problem, coefficients = self.problem, self._point.coefficients
        known = measured(problem.space, problem.grid, coefficients)
        for functional in functionals:
            functional.express(known)  # which finds the grid that it needs
        model = replace(problem, grid=known.refined(), guess=coefficients).model
        rows = [dense(self._point.jacobian(each.express(model)))[0] for each in functionals]
        return np.column_stack(rows)

    @property
    def model(self) -> Discretized:
        return self.problem.model

    def to_bounds(self, place: int) -> Array:
        """A row for each bound of the constraint at this place, with both its sides moving."""
        problem = self.problem
        found = np.zeros((len(problem.constraints[place].bounds), self._moves.shape[1]))
        for each, rows, slopes in zip(problem.imposed, problem.rows, self._row_slopes, strict=True):
            if each.owner == place:
                found[each.requirement.part] += self._point.value(rows.slope) @ slopes / rows.size
        return found

    def to_weights(self, likelihood: Term, logs: Expression) -> Array:
        """A row for the weight of each of these terms of a likelihood in the objective."""
        factor = weight_in(self.problem.objective, likelihood) / self.problem.value.unit
        return factor * (self._point.jacobian(logs) @ self._moves)
