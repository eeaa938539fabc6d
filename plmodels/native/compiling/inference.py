"""Numba's typing context, as kernels need it."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from numba.core.registry import cpu_target
from numba.cpython.builtins import do_minmax

from plmodels.native.compiling.extensions import compiles

_numbas: Any = cpu_target.typing_context


def _extreme(builtin: Callable[..., Any], beats: Any) -> Callable[..., Any]:
    """Numba's own min and max are Python functions, which it compiles in full for each mix of types."""

    def extreme(*numbers: Any) -> Any:
        return builtin(numbers)

    @compiles(extreme)
    def _(*kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, numbers: Any) -> Any:
            return do_minmax(context, builder, kinds, numbers, beats)

        return _numbas.unify_types(*kinds)(*kinds), generate

    return extreme


_REPLACED = {id(min): _extreme(min, operator.lt), id(max): _extreme(max, operator.gt)}


class _Typing:
    """It remembers. Numba would try every rule for `+` again at each sum."""

    def __init__(self) -> None:
        for name in ("resolve_getattr", "resolve_setattr", "resolve_setitem"):
            setattr(self, name, cache(getattr(_numbas, name)))
        self._call = cache(lambda kind, given, named: _numbas.resolve_function_type(kind, given, dict(named)))

    def resolve_function_type(self, kind: Any, given: Any, named: Any) -> Any:
        return self._call(kind, tuple(given), tuple(dict(named).items()))

    def resolve_value_type(self, value: Any) -> Any:
        return _numbas.resolve_value_type(_REPLACED.get(id(value), value))

    def __getattr__(self, name: str) -> Any:
        return getattr(_numbas, name)


typing: Any = _Typing()
