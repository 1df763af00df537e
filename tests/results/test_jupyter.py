"""A problem as LaTeX, and a fit as HTML."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

import dens_opt as do
from dens_opt.results.latex import typeset
from tests.kinds import BOX, X, fit

AWKWARD = r"<b>cost</b> & 100% of $a_1$ \input{x} #^~"


class Awkward(do.Mean):
    def __repr__(self):
        return AWKWARD


@pytest.mark.parametrize(
    ("term", "latex"),
    [
        (do.Moment(2) <= 1e-5, r"\mathrm{E}\,X^{2}\le{10^{-5}}"),
        (do.Variance() == 2.5e12, r"\mathrm{Var}\,X=2.5\cdot{10^{12}}"),
        (do.Support(0, np.inf), r"X\in[0,\,\infty)"),
        (do.Support(points=[1, 2]), r"X\in\{1,\,2\}"),
        (do.LogLikelihood(X), r"\text{mean}\;\mathrm{log}\,h(x_{i})"),
        (do.Roughness(), r"\inth^{\prime\prime2}"),
        (do.LogConcave(), r"h\;\text{log-concave}"),
        (do.Probability(1, 2), r"\mathrm{P}(1\ltX\le2)"),
        (0.5 * do.Entropy(np.exp), r"-0.5\,\text{KL}(h\,\Vert\;\text{prior})"),
        ("Cov(X₁, X₂)", r"\mathrm{Cov}(X_{1},\,X_{2})"),
        ("∂₁h × ∇h", r"\partial_{1}h\times\nablah"),
        ("E X₁²", r"\mathrm{E}\,X_{1}^{2}"),
        ("log_humps", r"\mathrm{log}\_\text{humps}"),
    ],
    ids=str,
)
def test_terms_are_typeset(term, latex):
    assert typeset(str(term)).replace(" ", "") == latex


def test_a_problem_has_a_line_for_each_part():
    latex = do.Problem(do.Spline(), do.Entropy(), [BOX, do.Mean() <= 2])._repr_latex_()
    assert latex.startswith(r"$$\begin{array}") and latex.endswith(r"\end{array}$$")
    labels = re.findall(r"^\\text\{(.*?)\} &", latex, re.MULTILINE)
    assert labels == ["maximize", "subject to", "", "over"]


def test_a_users_text_is_no_latex():
    latex = typeset(AWKWARD)
    assert r"\input" not in latex
    assert not re.search(r"(?<!\\)[$%&#_^~<>]", latex)


def cells(html):
    rows = ElementTree.fromstring(html).iter("tr")
    return [[cell.text or "" for cell in row] for row in rows]


@pytest.mark.parametrize("kind", ["cubic", "estimate", "censored", "sample moments", "die"])
def test_the_table_says_what_the_summary_does(kind):
    words = " ".join(cell for row in cells(fit(kind)._repr_html_()) for cell in row).split()
    assert words == fit(kind).summary().split()


def test_a_users_text_is_no_html():
    html = do.estimate(X, BOX, Awkward() <= 2.5)._repr_html_()
    assert [row[0] for row in cells(html)].count(f"{AWKWARD} ≤ 2.5") == 2
