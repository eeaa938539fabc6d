"""A declaration's domain with a dummy index in every place, so that its members can be spoken of."""

from collections.abc import Collection, Iterator
from itertools import count

from plmodels.mip.ampl.statements import Statement, Words, spelt, split

USUAL_DUMMIES = {"OBS": "i", "FEATURES": "j", "PENALISED": "j", "CLASSES": "k"}


def _fresh(members: Words, taken: Collection[str]) -> Iterator[str]:
    usual = USUAL_DUMMIES.get(spelt(members).strip(), "s")
    yield from (name for name in (usual, *"tuv") if name not in taken)
    yield from (name for k in count(1) if (name := f"s{k}") not in taken)


def with_dummies(statement: Statement, width: int, taken: Collection[str] = ()) -> tuple[str, list[str]]:
    """(the domain, its dummies), given how many subscripts there are. New dummies avoid the `taken` names."""
    if not statement.domain:
        return "", []
    listed, *conditions = split(statement.domain[1:-1], [":"])
    entries = [split(entry, ["in"]) for entry in split(listed, [","])]
    if len(entries) > width:  # the braces hold members, not sets
        entries = [[statement.domain]]
    named = [
        [word.text for word in entry[0] if word.text.isidentifier()] if len(entry) > 1 else []
        for entry in entries
    ]
    used = {name for names in named for name in names}
    each_bare = (width - len(used)) // max(named.count([]), 1)
    used |= {*taken, *statement.mentions}
    texts = []
    for (*given, members), names in zip(entries, named, strict=True):
        for _ in range(0 if given else each_bare):
            names.append(next(_fresh(members, used)))
            used.add(names[-1])
        dummies = (
            spelt(given[0]).strip() if given else names[0] if each_bare == 1 else f"({', '.join(names)})"
        )
        texts.append(f"{dummies} in {spelt(members).strip()}")
    domain = ":".join([", ".join(texts), *map(spelt, conditions)])
    return f"{{{domain}}}", list(dict.fromkeys(name for names in named for name in names))
