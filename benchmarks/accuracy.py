"""The accuracy of `estimate` beside its peers, on the same samples from known densities.

Needs gibbus, and Rscript with logspline, logcondens and ks. A fit that fails is counted and left
out of the means. The peers' errors are cached in the system's temporary folder.
"""

import argparse
import json
import subprocess
import tempfile
import warnings
from pathlib import Path

import gibbus
import numpy as np
from scipy import stats
from timing import header, row
from truths import HELD_OUT, TUNING

import dens_opt as do

HALVES = {"tuning": TUNING, "held-out": HELD_OUT}
REPLICATES = {25: 30, 200: 30, 5: 30, 2000: 10}
HEADLINE = (25, 200)
LIMIT = 5  # seconds for one fit by a peer
CACHE = Path(tempfile.gettempdir()) / "dens_opt_peers.json"
OURS, SHAPED = "dens_opt", "with shape"


def by_gibbus(x, truth):
    return gibbus.Distribution().fit(x, support=truth.support, max_fit_seconds=LIMIT).pdf


PYTHON = {
    OURS: lambda x, truth: do.estimate(x, do.Support(*truth.support)).density.pdf,
    SHAPED: lambda x, truth: do.estimate(x, do.Support(*truth.support), *truth.shape).density.pdf,
    "gibbus": by_gibbus,
    "gaussian_kde": lambda x, truth: stats.gaussian_kde(x),
}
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
# Each fit runs in a fork, since R's own time limits do not stop compiled code.
BATCH = """
suppressMessages(library({peer}))
density <- compiler::cmpfun(function(x, ends, nodes) {{ {body} }})
invisible(try(density(qnorm(ppoints(50)), c(-Inf, Inf), c(0, 1))))
input <- file("input", "rb")
output <- file("output", "wb")
take <- function() readBin(input, "double", readBin(input, "double"))
for (i in seq_len({count})) {{
    x <- take(); ends <- take(); nodes <- take()
    job <- parallel::mcparallel(density(x, ends, nodes))
    heights <- parallel::mccollect(job, wait = FALSE, timeout = {limit})
    if (is.null(heights)) {{ tools::pskill(job$pid, tools::SIGKILL); parallel::mccollect(job) }}
    heights <- heights[[1]]
    if (!is.numeric(heights) || length(heights) != length(nodes)) heights <- nodes * NaN
    writeBin(as.double(heights), output)
}}
close(output)
"""


def score(truth, pdf):
    with np.errstate(all="ignore"):
        errors = truth.errors(pdf)
    return list(errors) if np.isfinite(errors).all() else None


def in_python(method, cases):
    for truth, x in cases:
        try:
            with warnings.catch_warnings(action="ignore"):
                errors = score(truth, PYTHON[method](x, truth))
        except Exception:
            errors = None
        yield errors


def in_r(peer, cases):
    arrays = [a for truth, x in cases for a in (x, truth.support, truth.quadrature[0])]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.concatenate([np.r_[len(a), a] for a in arrays]).tofile(folder / "input")
        script = BATCH.format(peer=peer, body=R[peer], count=len(cases), limit=LIMIT)
        (folder / "batch.R").write_text(script)
        done = subprocess.run(["Rscript", "batch.R"], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{peer} did not run: {done.stderr[-500:]}")
        with (folder / "output").open("rb") as output:
            for truth, _ in cases:
                yield score(truth, lambda nodes: np.fromfile(output, count=nodes.size))


def fill(results, method, truths, sizes):
    """Add the missing results[method][truth][n]: for each sample, both errors or None."""
    known = results.setdefault(method, {})
    missing = [(t, n) for t in truths for n in sizes if str(n) not in known.get(t.name, {})]
    cases = [(t, t.sample(n, i)) for t, n in missing for i in range(REPLICATES[n])]
    if cases:
        run = in_r if method in R else in_python
        for (truth, x), errors in zip(cases, run(method, cases), strict=True):
            known.setdefault(truth.name, {}).setdefault(str(x.size), []).append(errors)


def values(results, method, truth, n, which=0):
    """One kind of error over the fits that succeeded."""
    return np.array([e[which] for e in results[method].get(truth.name, {}).get(str(n), []) if e])


def table(results, truths, which):
    methods = [OURS, SHAPED, *PEERS]
    header("truth", "n", *methods)
    for truth in truths:
        for n in sorted(REPLICATES):
            cells = []
            for method in methods:
                v = 1000 * values(results, method, truth, n, which)
                failed = REPLICATES[n] - v.size if truth.name in results[method] else 0
                cell = f"{v.mean():.4g} ± {stats.sem(v):.2g}" if v.size > 1 else "–"
                cells.append(cell + (f" ({failed} failed)" if failed else ""))
            row(truth.name, n, *cells)


def summary(results, truths):
    def level(method, truth):
        found = [values(results, method, truth, n) for n in HEADLINE]
        return stats.gmean([v.mean() if v.size else np.nan for v in found])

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
    parser.add_argument("--fresh", action="store_true", help="recompute the peers' results")
    parser.add_argument("--peers-only", action="store_true", help="fill the cache and stop")
    parser.add_argument("--half", choices=HALVES, help="only this half of the truths")
    options = parser.parse_args()
    halves = {name: half for name, half in HALVES.items() if options.half in (None, name)}
    results = json.loads(CACHE.read_text()) if CACHE.exists() and not options.fresh else {}
    for sizes in (HEADLINE, REPLICATES):
        for truths in halves.values():
            for peer in PEERS:
                fill(results, peer, truths, sizes)
                CACHE.with_suffix(".part").write_text(json.dumps(results))
                CACHE.with_suffix(".part").replace(CACHE)
    if options.peers_only:
        return
    for name, truths in halves.items():
        fill(results, OURS, truths, REPLICATES)
        fill(results, SHAPED, [t for t in truths if t.shape], REPLICATES)
        for which, error in enumerate(["squared Hellinger distance", "integrated squared error"]):
            print(f"\nThe {name} half: 1000 × mean {error} ± standard error")
            table(results, truths, which)
        summary(results, truths)


if __name__ == "__main__":
    main()
