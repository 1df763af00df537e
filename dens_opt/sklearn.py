"""`estimate` as a scikit-learn estimator. Needs the extra `sklearn`."""

from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .arrays import Array
from .recipes.estimate import Estimate, estimate
from .sample import Sample
from .terms.term import Term


class DensityEstimator(BaseEstimator):
    """Stands in for `sklearn.neighbors.KernelDensity`, and has no bandwidth to choose.

    constraints: what is known: one constraint, or a list of them.

    After `fit`, `estimate_` is the `Estimate` and `density_` its `Density`.
    """

    def __init__(self, constraints: Any = ()) -> None:
        self.constraints = constraints

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """X has a row for each observation. y is ignored."""
        X = validate_data(self, X, dtype=float)
        try:
            self.estimate_ = self._estimate(X, sample_weight)
        except ValueError as error:
            raise ValueError(f"with n_samples={len(X)}, n_features={X.shape[1]}: {error}") from None
        self.density_ = self.estimate_.density
        return self

    def _estimate(self, X: Array, weights: Any) -> Estimate:
        known = [self.constraints] if isinstance(self.constraints, Term) else self.constraints
        return estimate(X if weights is None else Sample(X, weights=weights), *(known or ()))

    def score_samples(self, X: Any) -> Array:
        """The log density at each row."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        return self.density_.logpdf(X).reshape(len(X))

    def score(self, X: Any, y: Any = None) -> float:
        """The total log-likelihood of the rows."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Array:
        """Random draws, a row for each."""
        check_is_fitted(self)
        seed = check_random_state(random_state).randint(2**31, size=4)
        return self.density_.rvs(n_samples, rng=seed).reshape(n_samples, self.n_features_in_)
