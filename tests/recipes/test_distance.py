import numpy as np
import pytest
from scipy import integrate, optimize, stats

import dens_opt as do

F, G = stats.norm(), stats.norm(1)
NORMALS = {
    "l1": 2 * (2 * F.cdf(0.5) - 1),
    "l2": np.sqrt((1 - np.exp(-1 / 4)) / np.sqrt(np.pi)),
    "sup": np.max(F.pdf(np.linspace(-1, 0, 10**5)) - G.pdf(np.linspace(-1, 0, 10**5))),
    "hellinger": np.sqrt(1 - np.exp(-1 / 8)),
    "kl": 0.5,
    "kolmogorov": 2 * F.cdf(0.5) - 1,
    "wasserstein": 1,
}


@pytest.mark.parametrize("metric", NORMALS)
def test_every_kind_of_argument_gives_the_closed_form(metric):
    fit = do.maxent(do.Mean() == 1, do.Variance() == 1)
    for f, g in (F, G), (F.pdf, G.pdf), (stats.Normal(), fit), (fit.density, F), (F.pdf, fit):
        assert do.distance(f, g, metric) == pytest.approx(NORMALS[metric], rel=1e-7)


def test_kl_is_from_the_first_to_the_second():
    assert do.distance(F, stats.norm(0, 2), "kl") == pytest.approx(np.log(2) + 1 / 8 - 1 / 2)
    assert do.distance(F, stats.expon(), "kl") == np.inf


@pytest.mark.parametrize("swap", [1, -1])
def test_heavy_tails_and_poles(swap):
    f, g = (stats.t(1.5), stats.t(3))[::swap]
    squares = integrate.quad(lambda x: (f.pdf(x) - g.pdf(x)) ** 2, -np.inf, np.inf)[0]
    apart = abs(2 * integrate.quad(lambda x: f.sf(x) - g.sf(x), 0, np.inf)[0])
    assert do.distance(f, g, "l2") == pytest.approx(np.sqrt(squares))
    assert do.distance(f, g, "wasserstein") == pytest.approx(apart, rel=1e-5)
    assert do.distance(*(stats.cauchy(), F)[::swap], "wasserstein") == np.inf
    assert do.distance(*(stats.gamma(0.5), stats.expon())[::swap], "sup") == np.inf


def test_the_distance_between_hypographs_of_two_boxes():
    def seen(x, y, start, width):
        beside = np.maximum(np.maximum(start - x, x - start - width), 0)
        return 2 / np.pi * np.arctan(np.minimum(y, np.hypot(beside, np.maximum(y - 1 / width, 0))))

    radii, angles = np.linspace(0, 16, 1601), np.linspace(0, np.pi, 1501)
    x, y = np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles))
    gaps = np.maximum.accumulate(np.abs(seen(x, y, 0, 1) - seen(x, y, 0.5, 2)).max(axis=1))
    expected = integrate.trapezoid(np.exp(-radii) * gaps, radii)
    found = do.distance(stats.uniform(), stats.uniform(0.5, 2), "hypo")
    assert found == pytest.approx(expected, rel=2e-3)


def test_hypographs_are_near_when_a_jump_moves_a_little():
    near = [do.distance(stats.expon(), stats.expon(shift), "hypo") for shift in (0, 0.001, 0.01)]
    assert near[0] == 0 < near[1] < near[2] < 0.01 * 2 / np.pi
    assert do.distance(stats.expon(), stats.expon(0.001), "sup") == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize(
    ("f", "metric", "words"),
    [
        (F, "cosine", "metric"),
        (lambda x: 2 * F.pdf(x), "l1", "mass 1"),
        (stats.poisson(2), "hypo", "continuous"),
    ],
)
def test_bad_input_names_its_cause(f, metric, words):
    with pytest.raises(ValueError, match=words):
        do.distance(f, G, metric)


def test_a_function_is_compared_along_a_long_tail_as_its_distribution_is():
    density, law = do.maxent(prior=stats.t(2)).density, stats.t(4)
    by_function, by_law = (density.evaluate(do.Distance(r, "wasserstein")) for r in (law.pdf, law))
    assert by_function == pytest.approx(by_law, rel=1e-5)


@pytest.mark.parametrize("shape", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("swap", [False, True])
def test_a_pole_hides_no_crossing(shape, swap):
    f, g = stats.gamma(shape), stats.gamma(3, scale=0.1)
    first, second = (
        optimize.brentq(lambda x: f.logpdf(x) - g.logpdf(x), *ends)
        for ends in ((1e-9, 0.3), (0.3, 9))
    )
    exact = 2 * np.ptp(g.cdf([first, second]) - f.cdf([first, second]))
    assert do.distance(*((g, f) if swap else (f, g)), "l1") == pytest.approx(exact, rel=1e-6)
