"""The shapes of a model's sets and parameters, which the .dat reader needs before GLPK sees the model."""

from collections.abc import Iterable, Iterator

from plmodels.formats.dat.schema import Declaration
from plmodels.mip.ampl.statements import Statement, Words, closing, outermost, split

# For each value in a member, the set from the data that it must belong to, if one is known.
Shape = tuple[str | None, ...]
_ATTRIBUTES = (",", "dimen", "within", "default", ":=")


class _Shapes:
    def __init__(self) -> None:
        self.known: dict[str, Shape] = {name: (name,) for name in ("OBS", "FEATURES")}
        self.known |= {"PENALISED": ("FEATURES",), "CLASSES": (None,)}

    def of(self, words: Words) -> Shape | None:
        """The shape of a set expression; None if it is not one."""
        if not words:
            return None
        if words[0].text in ("if", "setof"):
            rest = (
                split(words, ["then", "else"])[-1]
                if words[0].text == "if"
                else words[closing(words, 1) + 1 :]
            )
            return (None,) * len(self.of(rest) or self._member(rest))
        if len(parts := split(words, ["union", "symdiff"])) > 1:
            return (None,) * len(self.of(parts[0]) or ())
        if len(parts := split(words, ["diff", "inter"])) > 1:
            return self.of(parts[0])
        if len(parts := split(words, ["cross"])) > 1:
            return tuple(name for part in parts for name in self.of(part) or ())
        if len(split(words, [".."])) > 1:
            return (None,)
        if words[0].text == "(":
            return self.of(words[1:-1])
        return self._braced(words[1:-1]) if words[0].text == "{" else self.known.get(words[0].text)

    def _member(self, words: Words) -> Shape:
        return (None,) * (len(split(words[1:-1], [","])) if words and words[0].text == "(" else 1)

    def _braced(self, words: Words) -> Shape:
        shape: Shape = ()
        bound: set[str] = set()
        for entry in split(split(words, [":"])[0], [","]):
            *dummies, members = split(entry, ["in"])
            if (found := self.of(members)) is None:
                return self._member(entry)  # a list of members
            if dummies and len(found) > 1:  # a place that holds anything but a new name selects a slice
                places = ["".join(word.text for word in part) for part in split(dummies[0][1:-1], [","])]
                pairs = zip(found, places, strict=False)
                found = tuple(name for name, place in pairs if place.isidentifier() and place not in bound)
            bound |= {word.text for part in dummies for word in part}
            shape += found
        return shape

    def members(self, statement: Statement) -> Shape:
        body = statement.body
        starts = [body[k].text for k in outermost(body) if body[k].text in _ATTRIBUTES]
        given = dict(zip(starts, split(body, _ATTRIBUTES)[1:], strict=True))
        if within := self.of(given.get("within", ())):
            return within
        if (width := given.get("dimen")) and width[0].text.isdigit():
            return (None,) * min(int(width[0].text), 20)
        if statement.computed:
            return self.of(given[":="]) or (None,)
        return (None,) * len(self.of(given.get("default", ())) or [None])


def declarations(statements: Iterable[Statement]) -> Iterator[Declaration]:
    """Those that take data. None is required: GLPK says what is missing, where the model needs it."""
    shapes = _Shapes()
    for statement in statements:
        name, index = statement.name, shapes.of(statement.domain) or ()
        if statement.kind == "set":
            within = shapes.members(statement)
            shapes.known[name] = (
                (name,) if within == (None,) and not index and not statement.computed else within
            )
            if not statement.computed:
                yield Declaration(name, "set", index, within)
        elif statement.kind == "param" and not statement.computed:
            yield Declaration(
                name, "param", index, symbolic="symbolic" in statement.mentions, keeps_default=True
            )
