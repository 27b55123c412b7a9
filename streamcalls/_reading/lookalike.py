"""Telling a body that was given as `str` from a model's raw text."""

import re

from .._core.errors import StreamError

_HEAD_SIZE = 256
_FIRST_CHARACTERS = "deir:\r\n\ufeff"  # Of a field's name, a comment, a blank line or a byte order mark.
_is_body = re.compile(r"(?:(?:(?:event|id|retry)?:[^\n]*)?\n)*data: ?(?:\{|\[DONE\])").match
_may_become_body = re.compile(r"(?:(?:(?:event|id|retry)?:[^\n]*)?\n)*(?:[a-z]{0,5}|[a-z]{0,5}:[^\n]*)").fullmatch


class TextHead:
    """The start of what was given as model text, for as long as it could be the start of server-sent events."""

    _text = ""

    def is_settled_by(self, piece: str) -> bool:
        """Raises if it is a body."""
        if not self._text and piece[:1] not in _FIRST_CHARACTERS:
            return True
        self._text += piece[: _HEAD_SIZE - len(self._text)]
        head = self._text.lstrip("\ufeff").replace("\r", "\n")
        if _is_body(head):
            raise StreamError("the text starts like a server-sent body: pass wire= to read it as one, or pass bytes")
        return len(self._text) == _HEAD_SIZE or not _may_become_body(head)
