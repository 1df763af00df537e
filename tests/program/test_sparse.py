"""Large weights and Hessians stay sparse, and agree with their dense forms."""

import numpy as np
from pytest import approx
from scipy import sparse

from dens_opt.arrays import dense
from dens_opt.program.expression import Expression, apply
from dens_opt.program.integrands import EXP
from dens_opt.program.point import Point


def test_sparse_weights_give_the_same_values_and_derivatives():
    rng = np.random.default_rng(0)
    design, mixing = (sparse.random_array((200, 200), density=0.02, rng=rng).tocsr() for _ in "ab")
    point, factors = Point(rng.random(200)), rng.random(200)
    thin, full = (
        apply(EXP, Expression(np.zeros(200), form(design))).combine(form(mixing)) * factors
        for form in (sparse.csr_array, dense)
    )
    assert thin.is_convex and not (-thin).is_convex
    assert point.value(thin) == approx(point.value(full))
    assert np.allclose(dense(point.jacobian(thin)), point.jacobian(full))
    assert sparse.issparse(hessian := point.curvature([(factors, thin)]))
    assert np.allclose(hessian.toarray(), point.hessian([(factors, full)]))
