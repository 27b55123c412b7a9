"""Tool calls in an open-weight model's raw text.

    text -> TextReader -> Driver -> Cursor -> prose or reasoning -> a Form's reader -> TextTurn -> Builder

`syntaxes` has a row for each family of models, and a row lists the forms in which its models write a call. `prose` and
`reasoning` read the text around calls, and hand over to a form at its opener. Every reader is a generator, which is
given a `Context`.
"""

from .custom import Syntax
from .reader import TextReader
from .syntaxes import SYNTAXES, find_syntax

__all__ = ["SYNTAXES", "Syntax", "TextReader", "find_syntax"]
