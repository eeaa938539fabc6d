"""The symbolic model as mathematics: a LaTeX document that needs only amsmath."""

import re
from collections.abc import Iterator

from plmodels.formats.prose import GREEK, in_latex
from plmodels.mip.ampl.indexing import with_dummies
from plmodels.mip.ampl.statements import CONSTRAINT, RELATIONS, Words, closing, spelt, split, words_of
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
    text = " ".join(parts).replace(" _{", "_{").replace(" ^{", "^{")
    return re.sub(r"\\in (\S+ , \\ldots, [^\s,]+)(?= ,| :|$)", r"\\in \\{\1\\}", text)


def _declaration(item: Item, dummies: list[str]) -> str:
    statement = item.statement
    name = _word(statement.name) + (f"_{{{','.join(map(_word, dummies))}}}" if dummies else "")
    if isinstance(item.value, int | float):
        return f"{name} = {_math(words_of(f'{item.value:.7g}'))}"
    if statement.kind != "var":
        return f"{name} {_math(split(statement.body, ['dimen', 'default', 'symbolic'])[0])}"
    facts = dict(statement.sides)
    lower = [_math(facts.pop(">=")), r"\le"] if facts.keys() >= {">=", "<="} else []
    rest = [
        f"{_word(opener)} {_math(facts[opener])}"
        for opener in (*RELATIONS, "integer", "binary")
        if opener in facts
    ]
    return " ".join([*lower, name, *rest])


def _entry(item: Item, model: Model) -> str:
    statement, domain = item.statement, spelt(item.statement.domain)
    if statement.kind in ("set", "param", "var"):
        component = model.instance.component(item.component or "")
        index = (
            next(iter(component.index_set()), None)
            if component is not None and component.is_indexed()
            else None
        )
        width = (
            len(index)
            if isinstance(index, tuple)
            else 1
            if index is not None
            else len(split(statement.domain[1:-1], [","]))
        )
        domain, dummies = with_dummies(statement, width)
        text, meaning = _declaration(item, dummies), item.meaning
    else:
        text = _math(statement.expression if statement.body[0].text == ":" else statement.body)
        meaning = item.meaning or statement.name
    if domain:
        text += rf"\quad\allowbreak \forall\, {_math(words_of(domain)[1:-1])}"
    return rf"\entry{{{text}}}{{{in_latex(meaning)}}}" + "\n"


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
            yield f"\n\\subsection*{{{heading}}}\n" + "".join(_entry(item, model) for item in items)
    yield "\n\\end{document}\n"
