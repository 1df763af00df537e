"""Draw readme.png: a kernel estimate beside one that is told two facts, on a typical sample."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

import dens_opt as do

truth = stats.expon()  # the first of Wets's test cases
samples = truth.rvs((101, 15), random_state=0)
estimators = {
    "15 observations\ngaussian_kde(x)": stats.gaussian_kde,
    "The same 15, and what you know\ndo.estimate(x, do.Support(0, np.inf), do.Decreasing())": (
        lambda x: do.estimate(x, do.Support(0, np.inf), do.Decreasing()).density
    ),
}
t = np.linspace(-4, 8, 6000)
curves = np.array([[estimator(x).pdf(t) for x in samples] for estimator in estimators.values()])
errors = np.trapezoid((curves - truth.pdf(t)) ** 2, t)
typical = abs(np.log(errors.T / np.median(errors, axis=1))).sum(axis=1).argmin()

figure, axes = plt.subplots(1, 2, figsize=(10, 3.5), sharey=True, layout="constrained")
for ax, title, curve, error, color in zip(
    axes, estimators, curves[:, typical], errors[:, typical], ["C1", "C0"], strict=True
):
    ax.fill_between(t, truth.pdf(t), color="0.87", linewidth=0, label="truth")
    ax.plot(t, curve, color, linewidth=2.2, label=f"estimate, error {error:.3f}")
    ax.plot(samples[typical], np.full(15, 0.03), "k|", markersize=10, label="data")
    ax.set_title(title, fontsize=11)
    ax.set(xlim=(-1.2, 4.5), ylim=(0, 1.05), yticks=[])
    ax.spines[["left", "top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="upper right")
note = (
    f"Of {len(samples)} samples, the one whose integrated squared errors are nearest the medians."
)
figure.supxlabel(note, size=9, color="0.4")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=130)
print("mean integrated squared errors:", errors.mean(axis=1))
print("share of samples on which the kernel estimate is worse:", np.mean(errors[0] > errors[1]))
