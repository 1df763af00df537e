"""The choice of penalty weights and bounds that were left open."""

import numpy as np
from scipy.optimize import minimize_scalar

from ..bases.basis import Basis
from ..errors import FAILURES
from ..grid.measured import Measured
from ..terms.auto import OpenBound, OpenPenalty
from ..terms.likelihood import LogLikelihood
from ..terms.statement import Statement
from ..terms.support import Support
from .dispatch import best_result
from .pilot import Pilot


def open_terms_of(statement: Statement) -> list[OpenPenalty | OpenBound]:
    return [term for term in statement.walk() if isinstance(term, OpenPenalty | OpenBound)]


def filled(basis: Basis, statement: Statement) -> Statement:
    """With each open number at the value that brings the fit nearest to the pilot.

    Several are chosen in turn, each with the others as they stand.
    """
    open_terms = open_terms_of(statement)
    if not open_terms:
        return statement
    likelihoods = [t for t in statement.walk() if isinstance(t, LogLikelihood) and not t.truth]
    if not likelihoods or statement.lattice():
        raise ValueError(
            "`auto` is chosen from continuous data, so it needs a LogLikelihood of some"
        )
    pilot = Pilot.of(likelihoods[0], Statement(likelihoods[0], [Support(*statement.support())]))
    smooth = pilot.projected(statement.support())
    model = Measured(
        smooth.discretization.space, smooth.discretization.grid, smooth.check.coefficients
    )
    values = {term: term.first_guess(model, pilot.evidence.size) for term in open_terms}

    def loss(term: OpenPenalty | OpenBound, value: float) -> float:
        """Hellinger's distance, which stays finite where a linear basis is zero."""
        try:
            result = best_result(basis, statement.filled(values | {term: value}), None)
        except FAILURES:
            return 2 - 1e-3 * np.tanh(np.log(value / values[term]))
        space = result.discretization.space
        inside = (pilot.x >= space.support[0]) & (pilot.x <= space.support[1])
        fitted = space.pdf(result.check.coefficients, space.units.standard(pilot.x[inside]))
        ratios = fitted / space.measure.height / (pilot.average.pdf(pilot.x[inside]) + 1e-300)
        return 1 - pilot.weights[inside] @ np.sqrt(ratios.clip(0, 1e6))

    for term in open_terms:
        guess = values[term]
        best = minimize_scalar(
            lambda t, term=term, guess=guess: loss(term, guess * np.exp(t)),
            bounds=(-term.leeway, term.leeway),
            options={"xatol": term.leeway / 40},
        )
        values[term] = float(guess * np.exp(best.x))
    return statement.filled(values)
