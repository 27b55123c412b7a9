"""The options that reading and serving share."""

from .._reading.parser import syntax_for

COERCE_HELP = 'retype arguments that fail their schema only by their type, such as "3" for 3'


def syntax_named(name: str) -> str:
    """A syntax's own name, or a model's id."""
    from .._text.syntaxes import SYNTAXES

    return name if name in SYNTAXES else syntax_for(name)
