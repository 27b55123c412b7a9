"""The name that a tool is sent under where a wire forbids its own: `files.read` goes as `files_read_` and a checksum.

One alias is legal on every wire, so a call is mapped back without knowing the wire. The checksum is there even when no
other tool is alike, so that a tool keeps its alias as others come and go, and no name that a model guesses is one.
"""

import re
from collections.abc import Container, Mapping
from zlib import crc32

_is_legal_everywhere = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}").fullmatch
_STEM_SIZE = 55  # With `_` and the checksum, this makes 64.


def alias_of(name: str) -> str:
    """Return a name's alias, or an empty string if every wire takes the name."""
    if _is_legal_everywhere(name):
        return ""
    stem = re.sub(r"[^A-Za-z0-9_]+|^(?=[0-9])", "_", name)
    if len(stem) > _STEM_SIZE:  # Long names tend to start with their server's name, and to end with their own.
        stem = f"{stem[:20]}_{stem[21 - _STEM_SIZE :]}"
    return f"{stem}_{crc32(name.encode()):08x}"


def made_unique(aliases: Mapping[str, str], declared: Container[str]) -> dict[str, str]:
    """Take each name's alias, and return the names by alias. An alias that is taken gets a number at its end."""
    names: dict[str, str] = {}
    clashes = 0
    for name in sorted(aliases):  # The order of the list must not decide who keeps an alias.
        alias = aliases[name]
        while alias in names or alias in declared:
            clashes += 1
            alias = f"{aliases[name][:-8]}{clashes:08d}"
        names[alias] = name
    return names
