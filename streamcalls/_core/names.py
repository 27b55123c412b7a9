"""Tool names that a server left in its template's wrapping."""

import re
from collections.abc import Container

from .limits import NAME_SIZE

# Tokens, with at most a channel's name. Any other word in the tail could be an argument.
_is_template_tail = re.compile(
    r"(?:(?:<\|channel\|>\s*(?:commentary|analysis|final)|<[|｜][\w▁]+[|｜]>|</?[\w▁]+>)\s*)*"
).fullmatch


def declared_name(name: str, declared: Container[str]) -> str:
    """The declared name that this is without outer blanks, a `functions.` prefix or template tokens; else itself."""
    if name in declared or len(name) > NAME_SIZE:
        return name
    head, opener, tail = name.partition("<")
    if _is_template_tail(opener + tail):
        for bare in (head.strip(), head.strip().removeprefix("functions.")):
            if bare in declared:
                return bare
    return name
