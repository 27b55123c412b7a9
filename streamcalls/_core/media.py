"""An image or a file in a tool's result."""

import re
from binascii import b2a_base64
from collections.abc import Container

from msgspec import Struct

from .strings import quoted

IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # Every server that sees images can read these.
PDF = "application/pdf"
UNKNOWN = "application/octet-stream"
_USUAL_NAMES = {"image/jpg": "image/jpeg", "audio/mp3": "audio/mpeg", "audio/x-wav": "audio/wav"}
_ALSO_TEXT = ("/json", "+json", "/xml", "+xml", "/yaml")
# Each kind of file starts like this. Few servers take those after WebP, so they must not pass for a PNG either.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
    "image/bmp": rb"BM.{4}\0{4}",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/avif": rb".{4}ftypavi[fs]",
    "image/heic": rb".{4}ftyphei[cx]",
    "image/svg+xml": rb"(<\?xml[^>]*>)?\s*<svg\b",
    PDF: rb"%PDF-",
}


class Media(Struct, frozen=True):
    """An image or a file for the model to see. Return it from a tool, alone or in a list with strings.

    Attributes:
        data: The file's own bytes, not base64.
        media_type: The file's type, such as `"image/png"` or `"application/pdf"`. An image is sent under the type
            that its bytes show, if that differs.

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


def true_type(media: Media) -> str:
    """The usual name of the media's type. A server refuses an image under a wrong label, so its bytes decide."""
    label = media.media_type.partition(";")[0].strip().lower()
    if label.startswith("image/") or label == UNKNOWN:
        for name, signature in _SIGNATURES.items():
            if re.match(signature, media.data, re.DOTALL):
                return name
    return _USUAL_NAMES.get(label, label)


def fitted(media: Media, types: Container[str]) -> Media | str:
    """The media, if it has one of these types. A server refuses a request with any other, so that becomes text."""
    name = true_type(media)
    if name in types and media.data:
        return Media(media.data, name)
    if name.startswith("text/") or name.endswith(_ALSO_TEXT):
        return media.data.decode("utf-8", "backslashreplace")
    return f"(A file of the type {quoted(name)} and {len(media.data)} bytes, which cannot be sent to you.)"
