"""An image or a file in a tool's result."""

from binascii import b2a_base64

from msgspec import Struct


class Media(Struct, frozen=True):
    """An image or a file for the model to see. Return it from a tool, alone or in a list with strings.

    `data` is the file's own bytes, and `media_type` its type, such as `"image/png"` or `"application/pdf"`.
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
