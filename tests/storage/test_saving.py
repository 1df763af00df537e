"""Saving, loading and pickling."""

import hashlib
import json
import os
import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from tests.kinds import BUILT_IN, KINDS, POSITIVE, X, fit, points

# Below these densities the functions are rounding noise, or oscillate after underflow.
FLOORS = {"own basis": 1e-6, "density prior": 1e-6, "function prior": 1e-305, "waves": 1e-305}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "density.json"


def reloaded(density, path):
    density.save(path)
    return do.load(path)


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_density_is_the_saved_one(kind, path):
    saved = fit(kind).density
    loaded, x = reloaded(saved, path), points(saved)
    tolerance = 1e-12 if kind in BUILT_IN else 1e-9
    assert (type(loaded), repr(loaded)) == (type(saved), repr(saved))
    assert loaded.support() == saved.support()
    x = x[saved.pdf(x) >= FLOORS.get(kind, 0)]
    for method in ("pdf", "cdf", "sf"):
        least = FLOORS.get(kind, 1e-295) / 1e9
        expected = approx(getattr(saved, method)(x), rel=tolerance, abs=least)
        assert getattr(loaded, method)(x) == expected
    assert loaded.logpdf(x) == approx(saved.logpdf(x), rel=tolerance, abs=tolerance)
    assert loaded.rvs(20, rng=0) == approx(saved.rvs(20, rng=0), rel=1e-9)
    for functional in (do.Entropy(), do.Variance(), do.Quantile(0.9)):
        assert loaded.evaluate(functional) == approx(saved.evaluate(functional), nan_ok=True)
    first = json.loads(path.read_text())["density"]
    loaded.save(path)
    assert json.loads(path.read_text())["density"] == first


@pytest.mark.parametrize(
    "kind",
    ["cubic", "two tails", "fourier", "mixture", "asinh", "two laplace", "gamma", "own basis"],
)
def test_a_loaded_density_has_the_same_derivatives(kind, path):
    saved = fit(kind).density
    loaded = reloaded(saved, path)
    terms = [do.LogPdf(k).at(x) for k in (1, 2) for x in (1.3, 9.9)] + [do.TotalVariation()]
    assert [loaded.evaluate(t) for t in terms] == approx([saved.evaluate(t) for t in terms], 1e-5)


def test_a_loaded_density_serves_as_a_prior(path):
    loaded = reloaded(fit("normal").density, path)
    assert do.maxent(do.Mean() == 5, prior=loaded).value == approx(-0.5)


def test_a_function_that_no_pieces_fit_is_refused(path, monkeypatch):
    monkeypatch.setattr("dens_opt.storage.tabulate.MAX_PIECES", 20)
    with pytest.raises(ValueError, match="cannot be saved to 1e-9"):
        fit("waves").density.save(path)
    assert not list(path.parent.iterdir())


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    fit("normal").density.save(str(path))
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*density\.json"):
        fit("steps").density.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_file_or_folder_is_named(path):
    with pytest.raises(FileNotFoundError, match=r"density\.json"):
        do.load(path)
    with pytest.raises(FileNotFoundError, match="inner"):
        fit("normal").density.save(path / "inner")


def test_no_truncation_or_changed_byte_goes_unnoticed(path):
    saved = fit("listed").density
    saved.save(path)
    good = path.read_bytes().rstrip()
    for place in range(len(good)):
        flipped = good[:place] + bytes([good[place] ^ 1]) + good[place + 1 :]
        for bad in (good[:place], flipped):
            path.write_bytes(bad)
            try:
                do.load(path)
            except ValueError as error:
                assert "damaged" in str(error)
            else:  # A seventeenth digit can change and leave the same number.
                assert json.loads(bad) == json.loads(good)


@pytest.mark.parametrize("content", [b"[]", b"null", b"{}", pickle.dumps(1), b"[" * 100_000])
def test_another_file_is_refused(content, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a saved density"):
        do.load(path)


def rewritten(path, version=1, **changes):
    """With a valid checksum, and indented."""
    fit("normal").density.save(path)
    whole = json.loads(path.read_text())
    record = whole["density"] | changes
    text = json.dumps(record, sort_keys=True, separators=(",", ":"))
    whole.update(version=version, density=record, sha256=hashlib.sha256(text.encode()).hexdigest())
    path.write_text(json.dumps(whole, indent=2))
    return path


def test_a_file_may_be_laid_out_again(path):
    assert do.load(rewritten(path)).var() == approx(4)


@pytest.mark.parametrize("change", [{"version": 2}, {"kind": "spherical"}])
def test_a_newer_file_asks_for_an_upgrade(change, path):
    with pytest.raises(ValueError, match="newer release"):
        do.load(rewritten(path, **change))


@pytest.mark.parametrize(
    "change", [{"link": "probit"}, {"support": [0]}, {"of_v": [{"form": "spline"}]}, {"hints": 1}]
)
def test_a_malformed_record_is_refused(change, path):
    with pytest.raises(ValueError, match="malformed"):
        do.load(rewritten(path, **change))


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_pickles_with_its_problem_and_density(kind):
    original = fit(kind)
    x = original.density.ppf([0.1, 0.5, 0.9])
    copy = pickle.loads(pickle.dumps(original))
    assert np.array_equal(copy.density.cdf(x), original.density.cdf(x))
    assert repr(copy.problem) == repr(original.problem)
    assert copy.evaluate(copy.problem.objective) == approx(original.value, abs=1e-6)


def test_a_pickled_problem_solves_and_keeps_its_constraints():
    bound = do.Mean() <= 2.5
    penalized = do.LogLikelihood(X) - do.auto * do.Roughness()
    problem = do.Problem(do.Spline(), penalized, [POSITIVE, bound])
    copy, its_bound = pickle.loads(pickle.dumps((problem, bound)))
    assert copy.solve().dual(its_bound) == problem.solve().dual(bound)


def test_a_density_with_a_lambda_pickles_only_once_saved(path):
    density = do.maxent(POSITIVE, do.Expectation(lambda x: np.sqrt(x)) == 1).density
    with pytest.raises((pickle.PicklingError, AttributeError), match="lambda"):
        pickle.dumps(density)
    assert pickle.loads(pickle.dumps(reloaded(density, path))).mean() == approx(1.5)


@pytest.mark.parametrize("kind", ["cubic", "estimate", "sample moments", "grenander"])
def test_a_fit_pickles_after_it_has_given_a_band(kind):
    def band(of):
        return of.bootstrap(30, rng=0).band(2.0, level=0.8)

    before = band(fit(kind))
    assert band(pickle.loads(pickle.dumps(fit(kind)))) == approx(before)


def test_a_saved_jump_has_no_slope(path):
    heights = np.histogram(np.random.default_rng(0).gamma(3, size=100))
    density = do.maxent(do.Mean() == 3.3, prior=stats.rv_histogram(heights)()).density
    variation = np.abs(np.diff(density.pdf(np.linspace(*density.support(), 100_001)))).sum()
    assert reloaded(density, path).evaluate(do.TotalVariation()) == approx(variation, rel=1e-4)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_saving_over_a_private_file_keeps_it_private(path):
    path.touch(mode=0o600)
    do.maxent(do.Support(0, 1)).density.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
