"""A fit as tables, in plain text or HTML."""

from collections.abc import Sequence
from html import escape

import numpy as np

from ..densities.density import Density
from ..notation import show_point
from ..terms.functional import Bound
from ..terms.statement import Statement
from ..terms.support import Support
from ..terms.term import Constraint
from .duals import Dual, Measure

Table = list[tuple[str, ...]]


class Heading(tuple[str, ...]):
    """The row that names a table's columns."""

    __slots__ = ()


class Text(str):
    """A string that shows as itself at a prompt and in a notebook."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def tables(
    problem: Statement, density: Density, duals: Sequence[Dual], results: dict[str, str]
) -> list[Table]:
    head: Table = [("maximize", str(problem.objective)), ("basis", density.description)]
    rows = [
        (str(part), *_columns(part, price, density))
        for part, price in priced(problem.constraints, duals)
    ]
    constraints = [Heading(("subject to", "value", "slack", "price")), *rows] if rows else []
    notes: Table = [(note,) for note in problem.notes(problem.support())]
    return [head, constraints, list(results.items()), notes]


def priced(
    constraints: Sequence[Constraint], duals: Sequence[Dual]
) -> list[tuple[Constraint, Dual]]:
    """Each constraint with its dual; one that has an array of them is taken apart."""
    return [
        pair
        for constraint, dual in zip(constraints, duals, strict=True)
        for pair in (
            zip(constraint.bounds, dual, strict=True)
            if isinstance(dual, np.ndarray)
            else [(constraint, dual)]
        )
    ]


def _columns(constraint: Constraint, dual: Dual, density: Density) -> tuple[str, ...]:
    if isinstance(constraint, Bound):
        value = density.evaluate(constraint.functional)
        slack = 0 if dual else max(min(value - constraint.lower, constraint.upper - value), 0)
        return f"{value:.7g}", f"{slack:.4g}", f"{dual:.6g}"
    if isinstance(constraint, Support):
        return "", "", ""
    assert isinstance(dual, Measure)
    if not dual.points.size:
        return "", "", "0 (does not bind)"
    first, last = (show_point(x, 4) for x in dual.points[[0, -1]])
    where = f"at {first}" if first == last else f"at points from {first} to {last}"
    return "", "0", f"{dual.total:.6g} (binds {where})"


def as_text(tables: list[Table]) -> Text:
    return Text("\n\n".join(_aligned(table) for table in tables if table))


def as_html(tables: list[Table]) -> str:
    parts = (f"<table>{''.join(map(_html_row, table))}</table>" for table in tables if table)
    # The classes keep MathJax 2 and 3 from reading a user's dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _html_row(row: tuple[str, ...]) -> str:
    tag = "th" if isinstance(row, Heading) else "td"
    cells = (f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in row)
    return f"<tr>{''.join(cells)}</tr>"


def _aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in table)
