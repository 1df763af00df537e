"""What a simulation study found."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from .canvas import axes, literal
from .summary import Heading, Table, as_html, as_text


class Row(TypedDict):
    truth: str
    estimator: str
    n: int
    replicate: int
    metric: str
    error: float
    seconds: float
    failure: str


@dataclass(frozen=True)
class Study:
    """Its tables are lists of dicts, which `pandas.DataFrame` takes as they are."""

    table: list[Row]
    """A row for each fit and metric. One that failed says why, and its error is NaN."""

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.table if row["failure"]]

    @property
    @np.errstate(all="ignore")
    def means(self) -> list[dict[str, Any]]:
        """The mean error at each n with its standard error, over the fits that did not fail."""
        found = []
        for key, rows in _grouped(self.table, "truth", "estimator", "metric", "n"):
            errors = np.array([row["error"] for row in rows if not row["failure"]])
            mean = errors.sum() / np.float64(errors.size)
            variance = np.square(errors - mean).sum() / np.float64(errors.size * (errors.size - 1))
            spread, failed = float(np.sqrt(variance)), len(rows) - errors.size
            found.append(key | {"error": float(mean), "standard_error": spread, "failed": failed})
        return found

    @property
    @np.errstate(all="ignore")
    def rates(self) -> list[dict[str, Any]]:
        """r such that the mean error goes as nʳ, by least squares on logarithms."""
        found = []
        for key, rows in _grouped(self.means, "truth", "estimator", "metric"):
            n, errors, spreads = _columns(rows)
            centred = np.log(n) - np.log(n).mean()
            weights = centred / (centred @ centred)
            rate, spread = weights @ np.log(errors), np.linalg.norm(weights * spreads / errors)
            failed = sum(row["failed"] for row in rows)
            found.append(
                key | {"rate": float(rate), "standard_error": float(spread), "failed": failed}
            )
        return found

    def summary(self) -> str:
        """The mean errors, the rates and the number of failures."""
        return as_text([self._lines()])

    def _repr_html_(self) -> str:
        return as_html([self._lines()])

    def _lines(self) -> Table:
        sizes = (f"n = {n}" for n in sorted({row["n"] for row in self.table}))
        lines: Table = [Heading(("truth", "estimator", "metric", *sizes, "rate", "failed"))]
        curves = _grouped(self.means, "truth", "estimator", "metric")
        for (key, rows), fitted in zip(curves, self.rates, strict=True):
            errors = (f"{row['error']:.4g}" for row in sorted(rows, key=lambda row: row["n"]))
            rate = f"{fitted['rate']:.2f} ± {fitted['standard_error']:.2f}"
            lines.append((*map(str, key.values()), *errors, rate, str(fitted["failed"])))
        return lines

    def __repr__(self) -> str:
        return str(self.summary())

    def plot(self, ax: Any = None) -> Any:
        """Mean errors against n, with two standard errors and the rates, on log-log axes."""
        ax = axes(ax)
        curves = _grouped(self.means, "truth", "estimator", "metric")
        varying = [k for k in curves[0][0] if len({key[k] for key, _ in curves}) > 1]
        for (key, rows), fitted in zip(curves, self.rates, strict=True):
            n, errors, spreads = _columns(rows)
            parts = [str(key[k]) for k in varying or ["estimator"]]
            parts += [f"rate {fitted['rate']:.2f}"] * (n.size > 1)
            parts += [f"{fitted['failed']} failed"] * bool(fitted["failed"])
            ax.errorbar(
                n, errors, 2 * spreads, marker="o", capsize=3, label=_plain(", ".join(parts))
            )
        metric = "error" if "metric" in varying else f"{curves[0][0]['metric']} error"
        ax.set(xscale="log", yscale="log", xlabel="sample size", ylabel=_plain(f"mean {metric}"))
        ax.legend()
        return ax


def _plain(text: str) -> str:
    """matplotlib hides a label that starts with an underscore."""
    return " " * text.startswith("_") + literal(text)


def _grouped(rows: list[Any], *names: str) -> list[tuple[dict[str, Any], list[Any]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in names)].append(row)
    return [(dict(zip(names, key, strict=True)), group) for key, group in groups.items()]


def _columns(rows: list[dict[str, Any]]) -> Any:
    return np.transpose(sorted((row["n"], row["error"], row["standard_error"]) for row in rows))
