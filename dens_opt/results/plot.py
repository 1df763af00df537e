"""Pictures. matplotlib is imported on first use."""

from typing import Any

import numpy as np

from ..arrays import Array
from .density import Density
from .discrete import DiscreteDensity

RUG = 300  # ticks at most, at evenly spaced ranks


def plot_density(density: Density, data: Array, ax: Any = None) -> Any:
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(layout="constrained")
    bulk = density.ppf(np.linspace(0.001, 0.999, 400))
    shown = np.append(bulk, data[:: max(data.size - 1, 1)])
    # A long tail would squeeze everything else into a sliver.
    low, high = density.ppf([0.05, 0.95])
    shown = shown.clip(low - 1.5 * (high - low), high + 1.5 * (high - low))
    margin = 0.05 * np.ptp(shown)
    lower, upper = np.clip([shown.min() - margin, shown.max() + margin], *density.support())
    x = np.union1d(bulk.clip(lower, upper), np.linspace(lower, upper, 800))
    if isinstance(density, DiscreteDensity):
        x = np.unique(
            density.ppf(np.append(density.cdf(x), density.cdf(x[0]) / 2).clip(1e-9, 1 - 1e-9))
        )
        ax.stem(x, density.pmf(x), basefmt=" ", label="probability")
    else:
        (line,) = ax.plot(x, density.pdf(x), label="density")
        ax.fill_between(x, density.pdf(x), color=line.get_color(), alpha=0.12, linewidth=0)
    if (data := data[(data >= lower) & (data <= upper)]).size:
        ticks = data[np.linspace(0, data.size - 1, min(data.size, RUG)).round().astype(int)]
        ax.vlines(ticks, 0, 0.04, "0.25", transform=ax.get_xaxis_transform(), lw=0.7, label="data")
    ax.set(xlabel="x", ylabel="probability" if isinstance(density, DiscreteDensity) else "density")
    ax.set_ylim(bottom=0)
    return ax
