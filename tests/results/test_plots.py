"""What the plots draw, read back from their axes."""

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import optimize, stats

import dens_opt as do
from tests.kinds import BOX, COUNTS, HEAVY, KINDS, POSITIVE, X, fit, likely
from tests.results.test_jupyter import AWKWARD, Awkward

matplotlib.use("Agg")

RNG = np.random.default_rng(0)
TIMES, LIMITS = RNG.gamma(3, size=150), RNG.uniform(0.5, 9, size=150)


@pytest.fixture
def ax():
    return Figure().subplots()


def line(ax, label):
    (found,) = [each for each in ax.lines if each.get_label().startswith(label)]
    return np.asarray(found.get_xydata()).T


def histogram(ax):
    heights, edges, _ = ax.patches[0].get_data()
    return heights, edges


def empirical(data):
    return fit("two tails")._empirical(data)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "laplace"])
def test_every_kind_of_fit_draws_its_own_curves(kind):
    result, axs = fit(kind), Figure().subplots(3)
    plots = {"pdf": result.plot, "cdf": result.plot_cdf, "hazard": result.plot_hazard}
    for ax, (name, plot) in zip(axs, plots.items(), strict=True):
        assert plot(ax) is ax
        x, y = line(ax, "fit")
        assert x.size > 2
        assert y == approx(getattr(result.density, name)(x))


def test_weights_and_ties_give_the_same_histogram():
    values, counts = np.unique(TIMES.round(), return_counts=True)
    for data in (TIMES.round(), do.Sample(values, weights=counts)):
        heights, edges = histogram(fit("two tails").plot(Figure().subplots(), data=data))
        assert edges % 1 == approx(0.5)
        assert heights * np.diff(edges) == approx(np.histogram(TIMES.round(), edges)[0] / 150)


def test_binned_data_keep_their_bins_and_an_open_one_counts(ax):
    sample = do.Sample.binned([0, 1, 3, 6, np.inf], [10, 40, 30, 20])
    heights, edges = histogram(fit("one tail").plot(ax, data=sample))
    assert edges == approx([0, 1, 3, 6])
    assert heights == approx([0.1, 0.2, 0.1], abs=1e-6)


def test_an_estimate_and_sample_moments_show_their_data():
    for kind in ("estimate", "sample moments"):
        x, y = line(fit(kind).plot_cdf(Figure().subplots()), "data")
        assert y == approx(stats.ecdf(X).cdf.evaluate(x))
        assert np.isin(X, x).all()


def test_counts_show_as_their_shares(ax):
    bars = fit("counts").plot(ax).patches
    shares = [np.mean(COUNTS == round(bar.get_center()[0])) for bar in bars]
    assert [bar.get_height() for bar in bars] == approx(shares)
    assert sum(shares) == approx(1)


def test_right_censored_data_give_kaplan_and_meiers_estimate():
    seen, lost = np.minimum(TIMES, LIMITS).round(1), TIMES > LIMITS
    ours = empirical(do.Sample(seen, np.where(lost, np.inf, seen)))
    theirs = stats.ecdf(stats.CensoredData.right_censored(seen, lost)).cdf
    assert ours.cdf(seen) == approx(theirs.evaluate(seen))


def test_current_status_data_give_the_isotonic_regression():
    visits = np.ceil(LIMITS)
    failed = TIMES <= visits
    ours = empirical(do.Sample(np.where(failed, 0, visits), np.where(failed, visits, np.inf)))
    at, counts = np.unique(visits, return_counts=True)
    shares = [failed[visits == visit].mean() for visit in at]
    assert ours.cdf(at) == approx(optimize.isotonic_regression(shares, weights=counts).x, abs=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_truncated_data_give_lynden_bells_estimate(sign):
    x, entry = TIMES[TIMES > LIMITS / 4], LIMITS[TIMES > LIMITS / 4] / 4
    at = np.sort(x)
    survival = np.cumprod([1 - 1 / np.sum((entry <= t) & (x >= t)) for t in at])
    ours = empirical(do.Sample(sign * x, window=(entry, np.inf) if sign > 0 else (-np.inf, -entry)))
    masses = ours.masses[::sign] / ours.masses.sum()
    assert masses == approx(-np.diff(survival, prepend=1), abs=1e-5)


def test_truncated_data_start_at_the_mass_that_the_fit_hides(ax):
    result = fit("one tail")
    x, y = line(result.plot_cdf(ax, data=do.Sample(X[X > 2], window=(2, np.inf))), "data")
    assert (x[0], y[0], y[-1]) == approx((2, result.density.cdf(2), 1))


def test_a_perfect_sample_lies_on_the_diagonal(ax):
    result = fit("asinh")
    sample = result.density.ppf((np.arange(20_000) + 0.5) / 20_000)
    x, y = result.plot_qq(ax, data=sample).lines[0].get_data()
    assert x == approx(y, abs=1e-6)
    assert (y[0], y[-1]) == (sample[0], sample[-1])
    assert x.size <= 1000
    assert ax.get_xscale() == ax.get_yscale() == "asinh"


def test_quantiles_need_data():
    with pytest.raises(ValueError, match="needs observations"):
        fit("normal").plot_qq()


def test_the_hazard_of_exponential_data_is_flat(ax):
    result = do.maxent(POSITIVE, do.Mean() == 2)
    sample = result.density.ppf((np.arange(20_000) + 0.5) / 20_000)
    assert histogram(result.plot_hazard(ax, data=sample))[0] == approx(0.5, rel=0.05)


def test_steps_are_drawn_upright(ax):
    x, y = line(fit("steps").plot(ax), "fit")
    assert np.diff(x)[np.diff(y) != 0].max() < 1e-5


def test_a_pole_and_a_heavy_tail_leave_the_bulk_in_view():
    assert fit("pole").plot(Figure().subplots()).get_ylim()[1] < 20
    wide = fit("asinh").plot(Figure().subplots(), data=[*HEAVY, 1e6])
    assert wide.get_xlim()[1] < 20
    assert "1% off the plot" in wide.get_legend_handles_labels()[1][-1]


def test_a_taller_curve_can_be_added_in_another_style(ax):
    fit("normal").plot(ax)
    fit("beta").plot(ax, label="beta", ls="--")
    assert ax.get_ylim()[0] == 0
    assert ax.get_ylim()[1] > line(ax, "beta")[1].max()


@pytest.mark.parametrize("kind", ["gamma", "sample moments"])
def test_the_band_is_that_of_the_fit(kind, ax):
    keywords = {"level": 0.8, "method": "delta"}
    fit(kind).plot(ax, band=keywords)
    (shade,) = [each for each in ax.collections if each.get_label() == "80% pointwise band"]
    x, y = shade.get_paths()[0].vertices[1::97].T
    assert np.isclose(y, fit(kind).band(x, **keywords)).any(axis=0).all()


@pytest.mark.parametrize(
    ("kind", "band", "label"),
    [
        ("estimate", True, "95% pointwise band"),
        ("counts", 0.9, "90% pointwise band"),
        ("cubic", {"simultaneous": True, "method": "profile"}, "95% simultaneous band"),
    ],
)
def test_a_band_is_asked_for_by_a_flag_a_level_or_keywords(kind, band, label, ax):
    assert label in fit(kind).plot(ax, band=band).get_legend_handles_labels()[1]


MEAN, CAP = do.Mean() <= 0.4, do.Pdf() <= 1.5


@pytest.fixture(scope="module")
def capped():
    return do.Problem(do.Spline(), do.Entropy(), [do.Support(0, 1), MEAN, CAP]).solve()


def test_each_price_has_a_bar(capped, ax):
    widths = [bar.get_width() for bar in capped.plot_dual(ax=ax).patches]
    assert widths == approx([capped.dual(MEAN), capped.dual(CAP).total])


def test_a_dual_measure_is_drawn_where_the_curve_meets_its_bound(capped, ax):
    x, y = line(capped.plot_dual(CAP, ax), "binds")
    assert x == approx(capped.dual(CAP).points)
    assert y == approx(1.5)
    stems = ax.figure.axes[1].collections[0].get_segments()
    assert sum(stem[1, 1] for stem in stems) == approx(capped.dual(CAP).total)


def test_the_optimal_value_has_its_closed_form_and_the_dual_as_its_slope(ax):
    variance = do.Variance() == 4
    do.maxent(do.Mean() == 0, variance).plot_value(variance, [1, 2, 9], ax)
    x, y = line(ax, "optimal value")
    assert x == approx([1, 2, 4, 9])
    assert y == approx(np.log(2 * np.pi * np.e * x) / 2)
    x, y = line(ax, "this fit")
    assert np.diff(y) / np.diff(x) == approx(1 / 8)


def test_the_value_of_maxent_is_not_held_to_the_fits_own_features(ax):
    median, known = do.Quantile(0.5) == 1, (POSITIVE, do.Mean() == 2)
    x, y = line(do.maxent(*known, median).plot_value(median, [0.5, 2], ax), "optimal value")
    assert y == approx([do.maxent(*known, do.Quantile(0.5) == each).value for each in x])


def test_the_side_that_binds_moves_and_infeasible_bounds_are_marked(ax):
    band = do.Mean().between(3.5, 4)
    likely(do.Spline(cells=6), BOX, band).plot_value(band, [3.2, 4.5], ax)
    lowered = likely(do.Spline(cells=6), BOX, do.Mean().between(3.2, 4))
    assert line(ax, "optimal value")[1, 0] == approx(lowered.value)
    assert line(ax, "infeasible")[0] == approx([4.5])


def test_the_tangent_of_a_curve_that_touches_both_bounds_is_that_of_the_one_that_moves(ax):
    band = do.Pdf().between(0.02, 0.2)
    likely(do.Spline(cells=6), BOX, band).plot_value(band, [0.0199, 0.0201], ax)
    (x, y), (u, v) = line(ax, "optimal value"), line(ax, "this fit")
    assert (v[2] - v[0]) / (u[2] - u[0]) == approx((y[2] - y[0]) / (x[2] - x[0]), rel=1e-3)


def test_a_shape_has_no_bound_to_move():
    shape = do.Decreasing()
    with pytest.raises(ValueError, match="no single number"):
        likely(do.Spline(), BOX, shape).plot_value(shape, [0, 1])


@pytest.mark.parametrize("more", [(), ([2.4],)])
def test_a_users_text_is_no_mathematics(more, ax):
    bound = Awkward() <= 2.5
    result = likely(do.Spline(cells=6), BOX, bound)
    (result.plot_value if more else result.plot_dual)(bound, *more, ax)
    ax.figure.draw_without_rendering()
    text = ax.get_xlabel() if more else ax.get_yticklabels()[0].get_text()
    assert AWKWARD in text.replace(r"\$", "$")
    assert not matplotlib.cbook.is_math_text(text)
