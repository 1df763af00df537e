"""Array types, and the few operations that dense and sparse matrices spell differently."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # an `Array`, or a `scipy.sparse.csr_array`
Interval: TypeAlias = tuple[float, float]
Box: TypeAlias = Any  # the lower corner and the upper one; in one dimension, an `Interval`

LINE: Interval = (-np.inf, np.inf)
MAX_DIMENSION = 3
SPARSE_FROM = 150  # variables; below this, dense matrices are faster


def scale_rows(factors: Array, matrix: Matrix) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return factors[:, None] * matrix
    entries = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


def scale_columns(matrix: Matrix, factors: Array | float) -> Matrix:
    if isinstance(matrix, np.ndarray) or not np.ndim(factors):
        return matrix * factors
    entries = matrix.data * np.asarray(factors)[matrix.indices]
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


def stack(matrices: Sequence[Matrix]) -> Matrix:
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        return np.concatenate(matrices)
    return sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")


def widened(matrix: Matrix, width: int) -> Matrix:
    """With columns of zeros added on the right."""
    if matrix.shape[1] >= width:
        return matrix
    if width < SPARSE_FROM:
        return np.hstack([dense(matrix), np.zeros((matrix.shape[0], width - matrix.shape[1]))])
    matrix = sparse.csr_array(matrix)
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))


def dense(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def overlap(first: Interval, second: Interval) -> Interval:
    """The intersection; its ends are in the wrong order if it is empty."""
    return max(first[0], second[0]), min(first[1], second[1])
