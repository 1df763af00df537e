# %% [markdown]
# # How long does a strike last?
#
# 62 durations are too few to draw a density from, so we add what else we know.
# Run this file with `make demo`, or cell by cell from its own folder.

# %%
from pathlib import Path

import numpy as np

import dens_opt as do

folder = Path(globals().get("__file__", "quickstart.py")).parent
days = np.loadtxt(folder / "strikes.csv")  # public domain; the file gives the credit

# %% [markdown]
# The data are real, and the knowledge is an illustration: a strike ends within a year, longer ones
# are rarer, the mean is 48 to 60 days (this sample's is 42.7), and the density is smooth.

# %%
mean = do.Mean().between(48, 60)
problem = do.Problem(
    do.Spline(cells=20),
    do.LogLikelihood(days),
    [do.Support(0, 365), do.Decreasing(), mean, do.FisherInformation() <= 5e-4],
)
fit = problem.solve()
print(fit.summary())

# %% [markdown]
# The result is a distribution, and each piece of knowledge has a price in mean log-likelihood.

# %%
print(f"\nHalf of all strikes end within {fit.density.median():.0f} days.")
print(f"{fit.density.sf(100):.1%} last over 100 days.")
print(f"Raising the mean's lower bound costs {-fit.dual(mean):.5f} per day.")

# %% [markdown]
# The problem is convex, so cvxpy can take it whole. This is an ordinary `cvxpy.Problem`.

# %%
form = problem.to_cvxpy()
print(f"\nIn cvxpy: maximize a {form.problem.objective.expr.curvature.lower()} function of")
print(f"{form.coefficients.size} coefficients, subject to")
for constraint in form.problem.constraints:
    print(f"  {type(constraint).__name__} of size {constraint.size}")
form.problem.solve(solver="CLARABEL")
print(
    f"cvxpy finds {form.problem.value:.6f} ({form.problem.status}); solve() found {fit.value:.6f}."
)

# %%
ax = fit.plot()
ax.set(title="Strikes in US manufacturing", xlabel="duration in days")
ax.legend()
ax.figure.savefig("quickstart.png", dpi=150)
print("\nSaved quickstart.png")
