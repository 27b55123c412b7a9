"""A call's arguments so far, built from ijson's tokens.

For `{"rows": [1, ""` the tokens are `start_map`, `map_key`, `start_array`, `number` and `string`. A key or a string
arrives empty, as soon as it opens. `Preview` decodes its text, and gives us that when it closes.
"""

from decimal import Decimal
from math import isinf
from typing import Any

from .._core.events import ArgumentValue, Path

Token = tuple[str, Any]
KEY: Path = ()  # This stands for the path of an open string that is a key. No value has an empty path.
_STARTS = {"start_map", "start_array"}
_ENDS = {"end_map", "end_array"}


class ArgumentsEnded(Exception):
    """The object has closed, and whatever follows is no part of the preview."""


class ArgumentTree:
    """Appends an `ArgumentValue` to `out` for each value that closes. What no valid call has raises `ValueError`."""

    def __init__(self, out: list[Any], index: int, name: str, depth: int) -> None:
        self.root: dict[str, Any] = {}
        self.is_whole = False
        self._out = out
        self._index = index
        self._name = name
        self._most_depth = depth
        self._container: Any = None  # This is the innermost open dict or list, or None outside the arguments.
        self._container_path: Path = ()
        self._ancestors: list[Any] = []
        self._key = ""  # The next value of a dict goes under this key.

    def take(self, tokens: list[Token]) -> Path | None:
        """Add the tokens. If the last one opens a string, return the path of that string."""
        for kind, value in tokens:
            if kind == "map_key":
                return KEY
            container = self._container
            if container is None:
                self._open_root(kind)
                continue
            if kind in _ENDS:
                self._close_container()
                continue
            step = self._key if type(container) is dict else len(container)
            path = self._container_path + (step,)
            if kind in _STARTS:
                value = self._open_container(kind, path)
            elif kind != "string":
                value = self._close_scalar(path, value)
            if type(step) is str:
                container[step] = value
            else:
                container.append(value)
            if kind == "string":
                return path
        return None

    def close_string(self, path: Path, text: str) -> None:
        if path:
            self._container[path[-1]] = text
            self._out.append(ArgumentValue(self._index, self._name, path, text))
        elif text in self._container:
            raise ValueError("a key is repeated")
        else:
            self._key = text

    def put_open_string(self, path: Path, text: str) -> None:
        """Make `root` show a string as far as it has come."""
        self._container[path[-1]] = text

    def snapshot(self) -> dict[str, Any]:
        """Copy the containers that are open. Those that have closed never change again, so they are shared."""
        root = self.root.copy()
        parent: Any = root
        for step in self._container_path:
            child = parent[step].copy()
            parent[step] = child
            parent = child
        return root

    def is_in_list_at(self, path: Path) -> bool:
        return type(self._container) is list and self._container_path == path

    def _close_scalar(self, path: Path, value: Any) -> Any:
        if type(value) is Decimal:  # We do not ask ijson for floats, since it then overflows on integers past 64 bits.
            value = float(value)
            if isinf(value):
                raise ValueError("a number is too large")
        self._out.append(ArgumentValue(self._index, self._name, path, value))
        return value

    def _open_root(self, kind: str) -> None:
        if kind != "start_map":
            raise ValueError("the arguments are no object")
        self._container = self.root
        self.is_whole = False

    def _open_container(self, kind: str, path: Path) -> Any:
        if len(path) >= self._most_depth:
            raise ValueError("the arguments are nested too deeply")
        self._ancestors.append(self._container)
        self._container = {} if kind == "start_map" else []
        self._container_path = path
        return self._container

    def _close_container(self) -> None:
        path = self._container_path
        if path:
            self._out.append(ArgumentValue(self._index, self._name, path, self._container))
            self._container = self._ancestors.pop()
            self._container_path = path[:-1]
            return
        self._container = None
        self.is_whole = True
        if self.root:  # We read on only after `{}`, which some servers send before the real arguments.
            raise ArgumentsEnded
