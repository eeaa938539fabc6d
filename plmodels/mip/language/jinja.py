"""Templates to Python source, with the place in a user's files that each line came from."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from plmodels.errors import InputError, suggestion
from plmodels.formats.text import read_text

FRAME = "model.py.j2"
BLOCKS = ("extra", "loss", "penalty")
# A user's template goes by its path, after this mark. Another path may follow: what it extends for the frame.
_OWN = "\0"
_PLACE = re.compile(r"\0([^\0]*)\0")


class Source(NamedTuple):
    text: str
    places: tuple[str | None, ...]  # of each line: "file, line n", or None for a stock template's

    def place(self, line: int) -> str | None:
        return self.places[min(line, len(self.places)) - 1]


class _Placing(Extension):
    """End each line of a user's text with its place."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data" and (stream.name or "").startswith(_OWN):
                *lines, last = token.value.split("\n")
                placed = [
                    f"{text}\0{stream.filename}, line {token.lineno + k}\0" for k, text in enumerate(lines)
                ]
                placed.append(last and f"{last}\0{stream.filename}, line {token.lineno + len(lines)}\0")
                token = token._replace(value="\n".join(placed))
            yield token


class _Environment(jinja2.Environment):
    def join_path(self, template: str, parent: str) -> str:
        """A stock template, or else one beside the user's."""
        if not parent.startswith(_OWN):
            return template
        _, path, *below = parent.split(_OWN)
        if template == FRAME and below:
            return _OWN + below[0]
        return (
            template
            if template in _stock_names()
            else _OWN.join(["", str(Path(path).parent / template), *below])
        )


def _read_own(name: str) -> tuple[str, str, Callable[[], bool]] | None:
    if not name.startswith(_OWN):
        return None
    path = Path(name.split(_OWN)[1])
    text = read_text(path)
    return text, str(path), lambda: read_text(path) == text


@cache
def _stock_loader() -> jinja2.BaseLoader:
    return jinja2.PackageLoader("plmodels.templates", ".")


@cache
def _stock_names() -> set[str]:
    return set(_stock_loader().list_templates())


@cache
def _environment() -> jinja2.Environment:
    return _Environment(
        loader=jinja2.ChoiceLoader([jinja2.FunctionLoader(_read_own), _stock_loader()]),
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do", _Placing],
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _outside_blocks(node: nodes.Node) -> Iterator[nodes.Node]:
    for child in node.iter_child_nodes():
        yield child
        if not isinstance(child, nodes.Block | nodes.Macro | nodes.AssignBlock):
            yield from _outside_blocks(child)


def _lost_line(node: nodes.Node) -> int | None:
    """Where a node outside all blocks has text other than comments, which Jinja would drop."""
    if isinstance(node, nodes.Include | nodes.CallBlock):
        return node.lineno
    for part in node.nodes if isinstance(node, nodes.Output) else ():
        lines = part.data.split("\n") if isinstance(part, nodes.TemplateData) else ["{{"]
        for offset, line in enumerate(lines):
            if line.strip() and not line.lstrip().startswith("#"):
                return part.lineno + offset
    return None


def filled_blocks(path: Path, children: Sequence[Path] = ()) -> dict[str, str]:
    """The place of each block that a user's template fills. Whatever Jinja would pass over is an error."""
    tree = _environment().parse(read_text(path), filename=str(path))
    blocks = {block.name: f"{path}, line {block.lineno}" for block in tree.find_all(nodes.Block)}
    if (extends := tree.find(nodes.Extends)) is None:
        raise InputError(
            f'The template {path} makes no model. Begin it with {{% extends "{FRAME}" %}}.', "template"
        )
    parent = getattr(extends.template, "value", FRAME)
    beside = path.parent / parent
    inherited = (
        {} if parent in _stock_names() or beside in children else filled_blocks(beside, [*children, path])
    )
    for node in _outside_blocks(tree):
        if isinstance(node, nodes.Block) and node.name not in (known := [*BLOCKS, *inherited]):
            hint = suggestion(node.name, known) or f" The blocks are {', '.join(BLOCKS)}."
            raise InputError(f"{blocks[node.name]}: There is no block {node.name!r}.{hint}", "template")
        if line := _lost_line(node):
            advice = "Put it between {% block extra %} and {% endblock %}."
            raise InputError(f"{path}, line {line}: This is outside every block. {advice}", "template")
    return inherited | blocks


def render(templates: Sequence[Path], settings: Mapping[str, Any]) -> Source:
    """The frame, as extended by each of a user's templates in turn."""
    name = "".join(f"{_OWN}{path}" for path in reversed(templates)) or FRAME
    lines = _environment().get_template(name).render(settings).split("\n")
    places = tuple(match[1] if (match := _PLACE.search(line)) else None for line in lines)
    return Source("\n".join(_PLACE.sub("", line) for line in lines), places)
