"""The accuracy of `estimate` beside its peers, on the same samples from known densities.

Needs gibbus, and Rscript with logspline, logcondens and ks. A fit that fails is counted and left
out of the means.
"""

import argparse
import warnings
import zlib
from contextlib import ExitStack

import gibbus
import numpy as np
from r import r_function
from scipy import stats
from timing import header, row
from truths import HELD_OUT, TUNING

import dens_opt as do

HALVES = {"tuning": TUNING, "held-out": HELD_OUT}
SIZES = {30: (5, 25, 200), 10: (2000,)}  # for each number of replicates
HEADLINE = (25, 200)
LIMIT = 5  # seconds for one fit by a peer
OURS, SHAPED = "dens_opt", "with shape"
METRICS = "squared Hellinger distance", "integrated squared error"
R = {  # the density at the nodes, from the sample x and the support's ends
    "logspline": """
        bounds <- list(lbound = ends[1], ubound = ends[2])[is.finite(ends)]
        dlogspline(nodes, do.call(logspline, c(list(x), bounds)))""",
    "logcondens": """
        fit <- activeSetLogCon(x)
        exp(approx(fit$x, fit$phi, nodes, yleft = -Inf, yright = -Inf)$y)""",
    "ks": "kde(x, h = hpi(x), eval.points = nodes, binned = FALSE)$estimate",
}
PEERS = ["gibbus", *R, "gaussian_kde"]


def estimators(truth, in_r):
    """Each gives the heights at the nodes of the truth's quadrature."""
    nodes, support = truth.quadrature[0], truth.support

    def ours(*shape):
        return lambda x: do.estimate(x, do.Support(*support), *shape).density.pdf(nodes)

    def by_gibbus(x):
        return gibbus.Distribution().fit(x, support=support, max_fit_seconds=LIMIT).pdf(nodes)

    return {
        OURS: ours(),
        **({SHAPED: ours(*truth.shape)} if truth.shape else {}),
        "gibbus": by_gibbus,
        **{peer: lambda x, f=f: f(x, support, nodes, limit=LIMIT) for peer, f in in_r.items()},
        "gaussian_kde": lambda x: stats.gaussian_kde(x)(nodes),
    }


def measure(truth, in_r):
    """The study's means, by truth, estimator, metric and n."""

    def metric(place):
        def error(heights, law):
            errors = truth.errors(lambda nodes: heights)
            return errors[place] if np.isfinite(errors).all() else np.nan

        return error

    means = {}
    for replicates, sizes in SIZES.items():
        found = do.study(
            {truth.name: truth.law},
            estimators(truth, in_r),
            sizes,
            replicates,
            {name: metric(place) for place, name in enumerate(METRICS)},
            rng=[zlib.crc32(truth.name.encode()), replicates],
        )
        means |= {(m["truth"], m["estimator"], m["metric"], m["n"]): m for m in found.means}
    return means


def table(means, truths, metric):
    def cell(mean):
        if mean is None:
            return "–"
        error, spread, failed = 1000 * mean["error"], 1000 * mean["standard_error"], mean["failed"]
        text = f"{error:.4g} ± {spread:.2g}" if np.isfinite(spread) else "–"
        return text + f" ({failed} failed)" * bool(failed)

    methods = [OURS, SHAPED, *PEERS]
    header("truth", "n", *methods)
    for truth in truths:
        for n in np.concatenate(list(SIZES.values())):
            row(truth.name, n, *(cell(means.get((truth.name, m, metric, n))) for m in methods))


def summary(means, truths):
    def level(method, truth):
        return stats.gmean([means[truth.name, method, METRICS[0], n]["error"] for n in HEADLINE])

    def ratio(top, bottom, among):
        ratios = [level(top, t) / level(bottom, t) for t in among]
        return f"{stats.gmean(ratios, nan_policy='omit'):.2f}"

    header("squared Hellinger distance, geometric mean over n = 25 and 200", "ratio")
    for peer in PEERS:
        row(f"{peer} / {OURS}", ratio(peer, OURS, truths))
    worst, name = max(
        (level(OURS, t) / np.nanmin([level(peer, t) for peer in PEERS]), t.name) for t in truths
    )
    row(f"{OURS} / best peer, at worst: {name}", f"{worst:.2f}")
    row(f"{OURS} / {SHAPED}", ratio(OURS, SHAPED, [t for t in truths if t.shape]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, help="only this half of the truths")
    chosen = parser.parse_args().half
    warnings.simplefilter("ignore")
    with ExitStack() as stack:
        in_r = {
            peer: stack.enter_context(r_function([peer], "x, ends, nodes", body))
            for peer, body in R.items()
        }
        for name in [chosen] if chosen else HALVES:
            truths = HALVES[name]
            means = {key: mean for truth in truths for key, mean in measure(truth, in_r).items()}
            for metric in METRICS:
                print(f"\nThe {name} half: 1000 × mean {metric} ± standard error")
                table(means, truths, metric)
            summary(means, truths)


if __name__ == "__main__":
    main()
