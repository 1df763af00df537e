"""A function that is known only by its values, as polynomial pieces.

A stretch is halved until one polynomial fits it: in v, or in the logarithm of the distance from an
end, which suits a singular end and a far tail. Jumps are followed down to neighbouring floats.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from ..arrays import Array, Interval
from ..lattice import Lattice
from .parts import Pieces

TERMS = 16  # of a piece's polynomial, at most
MAX_PIECES = 20_000
TOLERANCE = 2e-11  # of the density, relative
FARTHEST = 1e300
NEGLIGIBLE = 1e-14  # of the mass
PATIENCE = 8  # halvings that fit neither half, after which a negligible stretch is left
UNDERFLOW = -700.0

_NODES = (1 + chebyshev.chebpts2(3 * TERMS + 1)) / 2
_TO_POWERS = np.column_stack(
    [np.pad(chebyshev.cheb2poly(np.eye(k + 1)[k]), (0, TERMS - 1 - k)) for k in range(TERMS)]
)

Function = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class _Piece:
    stretch: Interval
    pole: float
    center: float
    radius: float
    coefficients: Array
    misfit: float
    """The largest error, over the error allowed."""
    misplaced: float = 0.0
    """The most mass that the errors can move."""


@dataclass(frozen=True, eq=False)
class Target:
    """A function of v that is the sum of the columns of `summands`.

    With `rest` it makes the density of v / `scale`, or the logarithm of that if `log`.
    """

    summands: Function
    rest: Function
    log: bool
    scale: float
    domain: Interval
    lattice: Lattice | None
    witnesses: Array
    """Increasing points that resolve the density, at which each piece is checked too."""


def tabulate(target: Target) -> Pieces:
    """Rounding noise and endless waves fit no pieces. They are left where they do not matter."""
    fitter = _Fitter(target)
    pieces = _refined(fitter, 0.0, MAX_PIECES // 5) or _refined(fitter, NEGLIGIBLE, MAX_PIECES)
    if not pieces:
        raise ValueError(
            f"this density cannot be saved to 1e-9 in {MAX_PIECES} pieces: its functions are too "
            "rough, or oscillate without end. Pickle it, or state a narrower Support"
        )
    return _joined(pieces)


def _refined(fitter: "_Fitter", negligible: float, most: int) -> list[_Piece]:
    """In increasing order; none if more than `most` are needed."""
    todo = [(fitter.fit(stretch), 0) for stretch in reversed(fitter.first_stretches())]
    done: list[_Piece] = []
    while todo and len(done) < most:
        piece, failures = todo.pop()
        if piece.misfit <= 1 or (piece.misplaced <= negligible and failures >= PATIENCE):
            done.append(piece)
            continue
        left, right = map(fitter.fit, fitter.halves(piece.stretch))
        failures += piece.misplaced <= negligible and min(left.misfit, right.misfit) > 1
        todo += [(right, failures), (left, failures)]
    return [] if todo else done


def _joined(pieces: list[_Piece]) -> Pieces:
    firsts, lasts = np.array([piece.stretch for piece in pieces]).T
    # Between the points of a lattice a piece starts halfway, where rounding cannot cross it.
    halfway = np.maximum((lasts[:-1] + firsts[1:]) / 2, np.nextafter(lasts[:-1], np.inf))
    poles, centers, radii = np.array([(p.pole, p.center, p.radius) for p in pieces]).T
    width = max(piece.coefficients.size for piece in pieces)
    rows = [np.pad(p.coefficients, (0, width - p.coefficients.size)) for p in pieces]
    return Pieces(np.append(-np.inf, halfway), poles, centers, radii, np.array(rows))


class _Fitter:
    """A stretch is its first and last point: floats, or points of the lattice."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.ends = self._snapped(np.clip(target.domain, -FARTHEST, FARTHEST))
        poles = np.append(target.domain, np.clip(0, *target.domain))
        self.poles = np.unique(self._snapped(poles[np.isfinite(poles)]))

    def first_stretches(self) -> list[Interval]:
        """Each pole alone, and the stretches that have one pole nearest."""
        stretches = [(pole, pole) for pole in self.poles]
        for lower, upper in pairwise(np.union1d(self.poles, self.ends)):
            first = self._next(lower, 1) if lower in self.poles else lower
            last = self._next(upper, -1) if upper in self.poles else upper
            if first < last and lower in self.poles and upper in self.poles:
                stretches += self._cut((first, last), (first + last) / 2)
            elif first <= last:
                stretches.append((first, last))
        return sorted(stretches)

    def halves(self, stretch: Interval) -> list[Interval]:
        pole = self._pole(stretch)
        near, far = np.sort(np.abs(np.subtract(stretch, pole)))
        distance = np.sqrt(near) * np.sqrt(far) if far > 4 * near else (near + far) / 2
        return self._cut(stretch, pole + np.sign(stretch[0] - pole) * distance)

    def fit(self, stretch: Interval) -> _Piece:
        pole, target = self._pole(stretch), self.target
        v = self._points(stretch, pole)
        summands = target.summands(v)
        values = summands.sum(axis=1)
        values[np.isnan(values)] = -np.inf  # where the function is undefined
        if (values == values[0]).all():
            return _Piece(stretch, np.inf, 0, 1, values[:1], 0)
        curve = values + target.rest(v)
        highest = np.nanmax(np.exp(curve) if target.log else np.abs(curve), initial=0)
        width = (stretch[1] - stretch[0]) / target.scale
        if not np.isfinite(values).all():
            return _Piece(stretch, np.inf, 0, 1, values.min(keepdims=True), np.inf, highest * width)
        aim = self._aim(values, curve)
        allowed = aim + _rounding(summands)
        # A polynomial through all of a few floats would turn a jump into a vast derivative.
        terms = min(TERMS, v.size if target.lattice else v.size // 2)
        fits = [
            (each, *_polynomial(w, values, terms, aim.min()))
            for each, w in ((np.inf, v), (pole, np.log(np.abs(v - pole))))
        ]
        misfits = [np.nan_to_num(fit[-1] / allowed, nan=np.inf).max() for fit in fits]
        pole, center, radius, coefficients, errors = fits[int(np.argmin(misfits))]
        error = np.minimum(errors.max(), 1) * highest if target.log else errors.max()
        return _Piece(stretch, pole, center, radius, coefficients, min(misfits), error * width)

    def _aim(self, values: Array, curve: Array) -> Array:
        """Where the density underflows, only the relative error of its logarithm counts."""
        if not self.target.log:
            return TOLERANCE * np.abs(values) + np.finfo(float).tiny
        dead = np.nan_to_num(np.where(curve < UNDERFLOW, -curve, 0))
        return TOLERANCE * (1 + dead) + 1e-13 * np.abs(values)

    def _points(self, stretch: Interval, pole: float) -> Array:
        """Chebyshev's points in v and in the logarithm, and the witnesses."""
        first, last = stretch
        if first == last:
            return np.array([first])
        near, far = np.log(np.abs(np.subtract(stretch, pole)))
        graded = pole + np.sign(first - pole) * np.exp(near + (far - near) * _NODES)
        witnesses = self.target.witnesses
        seen = witnesses[slice(*np.searchsorted(witnesses, stretch))]
        v = np.concatenate([stretch, first + (last - first) * _NODES, graded[1:-1], seen])
        return np.unique(self._snapped(v).clip(first, last))

    def _pole(self, stretch: Interval) -> float:
        return self.poles[np.abs(self.poles[:, None] - stretch).min(axis=1).argmin()]

    def _cut(self, stretch: Interval, at: float) -> list[Interval]:
        first, last = stretch
        before = min(max(self._snapped(np.array([at]))[0], first), self._next(last, -1))
        return [(first, before), (min(self._next(before, 1), last), last)]

    def _snapped(self, v: Array) -> Array:
        lattice = self.target.lattice
        return lattice.point(lattice.nearest(v)) if lattice else v

    def _next(self, v: float, way: int) -> float:
        neighbour = np.nextafter(v, way * np.inf)
        if not (lattice := self.target.lattice):
            return neighbour
        return way * max(way * float(lattice.point(lattice.nearest(v) + way)), way * neighbour)


def _rounding(summands: Array) -> Array:
    """Of the sum, and of a summand that may be the logarithm of a number about to underflow."""
    subnormal = np.where((summands > -746) & (summands < UNDERFLOW), np.exp(-744 - summands), 0)
    return (1e-15 * np.abs(summands) + subnormal).sum(axis=1)


def _polynomial(
    w: Array, values: Array, terms: int, least: float
) -> tuple[float, float, Array, Array]:
    """The center, radius, coefficients and errors of a least-squares fit, less its small terms."""
    center, radius = (w[0] + w[-1]) / 2, abs(w[-1] - w[0]) / 2 or 1.0
    t, size = (w - center) / radius, np.abs(values).max()
    design = chebyshev.chebvander(t, terms - 1)
    series = np.linalg.lstsq(design, values / size, rcond=1e-10)[0] * size
    remainders = np.abs(series)[::-1].cumsum()
    count = max(np.count_nonzero(remainders > max(least / 16, 4e-15 * size)), 1)
    coefficients = _TO_POWERS[:count, :count] @ series[:count]
    return center, radius, coefficients, np.abs(polynomial.polyval(t, coefficients) - values)
