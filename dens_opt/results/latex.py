"""The Unicode mathematics that terms print, translated to LaTeX.

Every character is translated or escaped, so a user's text is never read as a command. The output
keeps to what both MathJax and KaTeX know.
"""

import re
import unicodedata

from ..terms.statement import Statement

_SUPERSCRIPTS, _SUBSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿᵏᵀ'", "₀₁₂₃₄₅₆₇₈₉₊₋ᵢⱼₖₙ"
_LETTER = rf"[^\W\d_{_SUPERSCRIPTS}{_SUBSCRIPTS}]"
_TOKEN = re.compile(
    rf"""(?P<word>
        {_LETTER}{{2,}}(?:[-']{_LETTER}+|[0-9]+)*
        |(?<=[a-z]{{2}}\ )a(?=\ [a-z]{{2}})  # the article
        |(?<==)'[a-z]+'  # a quoted argument
    )
    |(?P<scripts>[{_SUPERSCRIPTS}{_SUBSCRIPTS}]+)
    |(?P<member>\ in\ (?=[\[({{][-\d…]))
    |(?P<number>[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)
    |(?P<space>\s+)
    |(?P<symbol>.)""",
    re.VERBOSE,
)
# TeX puts its own space round these.
_SPACED = {
    **{sign: sign for sign in "+-="},
    "<": r"\lt",
    ">": r"\gt",
    "≤": r"\le",
    "≥": r"\ge",
    "×": r"\times",
    "·": r"\cdot",
    "∈": r"\in",
    "∫": r"\int",
    "∬": r"\iint",
    "∭": r"\iiint",
    "~": r"\sim",
}
_SYMBOLS = {
    **_SPACED,
    **{sign: sign for sign in "()[]|,./*!?:;"},
    **{sign: "\\" + sign for sign in "{}$%&#_"},
    "\\": r"\backslash",
    "^": r"\hat{\ }",
    "∞": r"\infty",
    "∂": r"\partial",
    "∇": r"\nabla",
    "‖": r"\Vert",
    "…": r"\ldots",
    "½": r"\tfrac12",
    "√": r"\surd",
    "E": r"\mathrm{E}",
    "P": r"\mathrm{P}",
}
_OPERATORS = {"log", "exp", "max", "min", "sup", "inf", "Var", "Cov", "Corr"}


def typeset_problem(statement: Statement, basis: object) -> str:
    rows = [("maximize", statement.objective)]
    labelled = [("" if i else "subject to", c) for i, c in enumerate(statement.constraints)]
    lines = (
        rf"\text{{{label}}} & \displaystyle {typeset(str(term))}"
        for label, term in [*rows, *labelled, ("over", basis)]
    )
    return "$$\\begin{array}{ll}\n" + " \\\\[3pt]\n".join(lines) + "\n\\end{array}$$"


def typeset(text: str) -> str:
    return " ".join(filter(None, map(_translated, _TOKEN.finditer(text))))


def _translated(token: re.Match[str]) -> str:
    text = token[0]
    match token.lastgroup:
        case "scripts":
            return _scripts(text)
        case "member":
            return r"\in"
        case "word":
            return rf"\mathrm{{{text}}}" if text in _OPERATORS else rf"\text{{{text}}}"
        case "number":
            return _number(*text.split("e"))
        case "space":
            return _space(token.string[: token.start()], token.string[token.end() :])
    return _symbol(text)


def _number(digits: str, exponent: str = "") -> str:
    if not exponent:
        return digits
    return rf"{digits} \cdot " * (digits != "1") + f"{{10^{{{int(exponent)}}}}}"


def _symbol(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isascii() and character.isalnum():
        return character
    # A combining mark or a control character has no shape to stand alone in.
    shown = unicodedata.category(character)[0] not in "CM"
    return rf"\text{{{character if shown else '?'}}}"


def _scripts(text: str) -> str:
    runs = re.findall(f"[{_SUPERSCRIPTS}]+|[{_SUBSCRIPTS}]+", text)
    parts = []
    for count, run in enumerate(runs):
        plain = unicodedata.normalize("NFKC", run).replace("−", "-").replace("'", r"\prime ")
        # A base takes one script of each kind, so a third starts on an empty base.
        base = "{}" if count and count % 2 == 0 else ""
        parts.append(f"{base}{'^' if run[0] in _SUPERSCRIPTS else '_'}{{{plain}}}")
    return "".join(parts)


def _space(before: str, after: str) -> str:
    """None beside a sign, a whole one beside a word, and a thin one within a formula."""
    if before[-1:] in _SPACED or after[:1] in _SPACED:
        return ""
    words = re.findall(f"{_LETTER}{{2,}}$", before) + re.findall(f"^{_LETTER}[-a-z]+", after)
    return r"\;" if set(words) - _OPERATORS else r"\,"
