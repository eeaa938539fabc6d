"""The symbolic model as mathematics: a LaTeX document that needs only amsmath."""

import re
from collections.abc import Iterator

from plmodels.formats.prose import GREEK, in_latex
from plmodels.mip.ampl.statements import CONSTRAINT, Statement, Words, closing, split
from plmodels.mip.ampl.transcription import Item
from plmodels.mip.programs.model import Model
from plmodels.mip.writers.symbolic import symbolic

_ITERATED = {
    "sum": r"\sum",
    "prod": r"\prod",
    "max": r"\max",
    "min": r"\min",
    "forall": r"\bigwedge",
    "exists": r"\bigvee",
}
_SYMBOLS = {
    "<=": r"\le",
    ">=": r"\ge",
    "==": "=",
    ":=": "=",
    "<>": r"\ne",
    "!=": r"\ne",
    "*": r"\,",
    "..": r", \ldots,",
}
_SYMBOLS |= {"in": r"\in", "within": r"\subseteq", "cross": r"\times", "union": r"\cup", "inter": r"\cap"}
_SYMBOLS |= {
    "diff": r"\setminus",
    "Infinity": r"\infty",
    "binary": r"\in \{0, 1\}",
    "max": r"\max",
    "min": r"\min",
}
_SYMBOLS |= {"&&": r"\wedge", "||": r"\vee", "!": r"\neg", "&": r"\&", "epsilon": r"\varepsilon"}
_WORDS = (
    "if",
    "then",
    "else",
    "and",
    "or",
    "not",
    "by",
    "default",
    "integer",
    "mod",
    "div",
    "less",
    "symdiff",
)
_START = r"""\documentclass{article}
\usepackage[margin=2.5cm]{geometry}
\usepackage{amsmath}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
% A formula, which may run over lines, and its meaning.
\newcommand{\entry}[2]{\par\begin{minipage}[t]{0.68\linewidth}\raggedright\lineskip=4pt\lineskiplimit=4pt
  \hangindent=2em$\displaystyle #1$\end{minipage}\hfill
  \begin{minipage}[t]{0.29\linewidth}\raggedright\small #2\end{minipage}\par}
\begin{document}

"""


def _word(text: str) -> str:
    if text in _SYMBOLS:
        return _SYMBOLS[text]
    if text in _WORDS:
        return rf"\ \text{{{text}}}\ "
    if text[0] in "'\"":
        return rf"\text{{{in_latex(text[1:-1].replace(2 * text[0], text[0]))}}}"
    if (name := re.fullmatch(r"([a-z]+)(\d*)_*", text)) and (name[1] in GREEK or len(name[1]) == 1):
        letter = _SYMBOLS.get(name[1], "\\" * (name[1] in GREEK) + name[1])
        marks = (f"({name[2]})" if name[2] else "") + r"\prime" * text.count("_")
        return f"{{{letter}^{{{marks}}}}}" if marks else letter
    if number := re.fullmatch(r"([\d.]+)[eE]([-+]?\d+)", text):
        return rf"{number[1]} \cdot 10^{{{int(number[2])}}}"
    if text.isidentifier() and len(text) > 1:
        return rf"\math{'rm' if text.isupper() else 'it'}{{{in_latex(text)}}}"
    return (
        text
        if text.isalnum() or text in "+-/=<>(),:" or text[-1].isdigit()
        else rf"\text{{{in_latex(text)}}}"
    )


def _range(domain: Words) -> str:
    """What stands under a sum."""
    entries, *conditions = split(domain[1:-1], [":"])
    lines = [_math(part) for part in (*split(entries, [","]), *conditions)]
    return lines[0] if len(lines) == 1 else r"\substack{" + r" \\ ".join(lines) + "}"


def _math(words: Words) -> str:
    parts, k = [], 0
    while k < len(words):
        text, following, end = words[k].text, words[k + 1].text if k + 1 < len(words) else "", k + 1
        if text in _ITERATED and following == "{":
            end = closing(words, end) + 1
            parts.append(f"{_ITERATED[text]}_{{{_range(words[k + 1 : end])}}}")
        elif text == "setof":
            middle, end = closing(words, end) + 1, len(words)
            conditions = _math(words[k + 2 : middle - 1]).replace(":", ",")
            parts.append(rf"\{{{_math(words[middle:])} : {conditions}\}}")
        elif text in ("[", "{"):
            end = closing(words, k) + 1
            inside = _math(words[k + 1 : end - 1])
            parts.append(f"_{{{inside}}}" if text == "[" else rf"\{{{inside}\}}")
        elif text in ("^", "**"):
            end = closing(words, end) + 1 if following == "(" else end + 1
            parts.append(f"^{{{_math(words[k + 1 : end])}}}")
        else:
            parts.append(r"\cdot" if text == "*" and following[0].isdigit() else _word(text))
        k = end
    return " ".join(parts).replace(" _{", "_{").replace(" ^{", "^{")


def _for_all(statement: Statement) -> str:
    named = "in" in (word.text for word in statement.domain)
    inside = _math(statement.domain[1:-1])
    return (
        ""
        if not statement.domain
        else rf"\quad\allowbreak \forall\, {inside}"
        if named
        else rf"\quad \text{{over }} {inside}"
    )


def _entry(item: Item) -> str:
    statement, meaning = item.statement, item.meaning
    if statement.kind in ("set", "param", "var"):
        entries = [split(entry, ["in"]) for entry in split(split(statement.domain[1:-1], [":"])[0], [","])]
        dummies = [
            word.text for entry in entries if len(entry) > 1 for word in entry[0] if word.text.isidentifier()
        ]
        body = [word for word in split(statement.body, ["dimen"])[0] if word.text != "symbolic"]
        text = (
            _word(statement.name)
            + f"_{{{','.join(map(_word, dummies))}}}" * bool(dummies)
            + " "
            + _math(body)
        )
        if isinstance(item.value, int | float):
            text += f" = {_word(f'{abs(item.value):.7g}') if item.value >= 0 else f'{item.value:.7g}'}"
    else:
        text = _math(statement.expression if statement.body[0].text == ":" else statement.body)
        meaning = meaning or statement.name
    return rf"\entry{{{text}{_for_all(statement)}}}{{{in_latex(meaning)}}}" + "\n"


def tex_lines(model: Model) -> Iterator[str]:
    whole = symbolic(model)
    paragraphs = whole.title.split("\n\n")
    yield _START + in_latex(" ".join([paragraphs[0], *paragraphs[2:]])) + "\n"
    sections = {
        "Sets": ["set"],
        "Parameters": ["param"],
        "Variables": ["var"],
        "Minimise": ["minimize"],
        "Subject to": [CONSTRAINT],
        "Conditions on the data": ["check"],
    }
    for heading, kinds in sections.items():
        if items := [item for item in whole.items if item.statement.kind in kinds]:
            yield f"\n\\subsection*{{{heading}}}\n" + "".join(map(_entry, items))
    yield "\n\\end{document}\n"
