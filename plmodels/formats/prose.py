"""Comments and names, for files that take ASCII or LaTeX."""

import re
import unicodedata

_SIGNS = {
    "−": ("-", "$-$"),
    "≤": ("<=", r"$\le$"),
    "≥": (">=", r"$\ge$"),
    "≠": ("<>", r"$\ne$"),
    "‖": ("||", r"$\|$"),
    "²": ("^2", "$^2$"),
    "½": ("1/2", "$1/2$"),
    "ₖ": ("_k", "$_k$"),
    "–": ("-", "--"),
    "×": ("*", r"$\times$"),
}
_SPECIAL = {character: f"\\{character}" for character in "#$%&_{}"} | {
    character: f"${character}$" for character in "|<>"
}
_SPECIAL |= {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "[": "{[}",
    "]": "{]}",
}
_LETTERS = "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi"
GREEK = (*_LETTERS.split(), "omega")


def _greek(character: str) -> str | None:
    name = (
        unicodedata.name(character, "").removeprefix("GREEK SMALL LETTER ").lower().replace("lamda", "lambda")
    )
    return name if name in GREEK else None


def in_ascii(text: str) -> str:
    def spelt(match: re.Match[str]) -> str:
        return _SIGNS[match[0]][0] if match[0] in _SIGNS else _greek(match[0]) or ascii(match[0])[1:-1]

    return re.sub(r"[^ -~]", spelt, text)


def in_latex(text: str) -> str:
    """Text that stays text. What pdflatex has no letter for is given by its code."""

    def spelt(character: str) -> str:
        if character in _SIGNS:
            return _SIGNS[character][1]
        if name := _greek(character):
            return f"$\\{name}$"
        plain = " " <= character <= "~" or ("À" <= character <= "ÿ" and character not in "ÐðÞþ")
        return _SPECIAL.get(character, character) if plain else f"U+{ord(character):04X}"

    return "".join(map(spelt, text)).replace("$$", "")
