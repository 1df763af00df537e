"""The same seed gives the same result, wherever the work is done."""

import joblib
import numpy as np
import pytest
from scipy import stats

import dens_opt as do

X = np.random.default_rng(0).gamma(3, size=60)
HALF_LINE = do.Support(0, np.inf)


def results():
    fits = [
        do.estimate(X, HALF_LINE, do.LogConcave()),
        do.maxent(HALF_LINE, do.SampleMoments(X, [lambda x: x, np.log])),
        do.Problem(do.Spline(), do.LogLikelihood(X) - 0.1 * do.TotalVariation()).solve(),
    ]
    values = [fit.bootstrap(30, rng=5).values(do.Quantile(0.9)).tolist() for fit in fits]
    found = do.study({"normal": stats.norm()}, {"ours": lambda x: do.estimate(x)}, [20], 7, rng=5)
    return values, [row["error"] for row in found.table]


@pytest.fixture(scope="module")
def alone():
    return results()


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_two_workers_agree_with_one(alone, backend):
    with joblib.parallel_config(backend, n_jobs=2):
        assert results() == alone


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_agrees_too(alone):
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **local) as cluster, Client(cluster) as client:
        with joblib.parallel_config("dask"):
            assert results() == alone
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(done) == 2 and sum(done.values()) >= 4
