"""An image or a file in a tool's result."""

from binascii import b2a_base64
from collections.abc import Container

from msgspec import Struct

from .strings import quoted

IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # Every server that sees images can read these.
PDF = "application/pdf"
_USUAL_NAMES = {"image/jpg": "image/jpeg", "audio/mp3": "audio/mpeg", "audio/x-wav": "audio/wav"}
_ALSO_TEXT = ("/json", "+json", "/xml", "+xml", "/yaml")


class Media(Struct, frozen=True):
    """An image or a file for the model to see. Return it from a tool, alone or in a list with strings.

    Attributes:
        data: The file's own bytes, not base64.
        media_type: The file's type, such as `"image/png"` or `"application/pdf"`.

    Raises:
        TypeError: `data` is not `bytes`.
        ValueError: `media_type` is not of the form `"image/png"`.

    Example:
        >>> import streamcalls
        >>> streamcalls.Media(b"GIF89a", "image/gif").url
        'data:image/gif;base64,R0lGODlh'
    """

    data: bytes
    media_type: str

    def __post_init__(self) -> None:
        if not isinstance(self.data, bytes):
            raise TypeError(f"data must be the file's own bytes, not {type(self.data).__name__}")
        if not isinstance(self.media_type, str) or "/" not in self.media_type:
            raise ValueError(f'media_type must be like "image/png", not {self.media_type!r}')

    def __repr__(self) -> str:
        return f"Media(<{len(self.data)} bytes>, {self.media_type!r})"

    @property
    def base64(self) -> str:
        """The data as base64 text."""
        return b2a_base64(self.data, newline=False).decode()

    @property
    def url(self) -> str:
        """The data as a `data:` URL."""
        return f"data:{self.media_type};base64,{self.base64}"


def fitted(media: Media, types: Container[str]) -> Media | str:
    """The media, if it has one of these types. A server refuses a request with any other, so that becomes text."""
    name = media.media_type.partition(";")[0].strip().lower()
    name = _USUAL_NAMES.get(name, name)
    if name in types and media.data:
        return Media(media.data, name)
    if name.startswith("text/") or name.endswith(_ALSO_TEXT):
        return media.data.decode("utf-8", "backslashreplace")
    return f"(A file of the type {quoted(name)} and {len(media.data)} bytes, which cannot be sent to you.)"
