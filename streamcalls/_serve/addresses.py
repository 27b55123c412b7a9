"""Where a request goes, and where it may come from."""

import re
from ipaddress import ip_address

from yarl import URL

from .._core.strings import quoted

_VERSIONS = re.compile(r"^(/v1)+(?=/)")


class Upstream:
    """The one server that the proxy talks to."""

    def __init__(self, address: str) -> None:
        try:
            url = URL(address.strip())
        except ValueError:
            url = URL()
        if url.user or url.password or url.query_string or url.fragment:  # Not shown, since it may be a key.
            raise ValueError("UPSTREAM must have no user, password or query: clients send their own")
        if url.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:%-]+", url.raw_host or ""):
            raise ValueError(f"UPSTREAM must be a URL such as http://127.0.0.1:8080, not {quoted(address)}")
        self.origin = url.origin()
        self.path = url.raw_path.rstrip("/")

    def __str__(self) -> str:
        return f"{self.origin}{self.path}"

    @property
    def client_path(self) -> str:
        """How the proxy's own base URL ends. An upstream with some other path has its version in that."""
        return "/v1" if not self.path or self.path.endswith("/v1") else ""

    def url_for(self, target: URL) -> URL:
        """The target is appended as it was written, but for a repeated `/v1`.

        OpenAI's clients expect `/v1` in their base URL and Anthropic's add it, and so one base URL can serve both.
        """
        path = self.path + _VERSIONS.sub("" if self.path.endswith("/v1") else "/v1", target.raw_path)
        scheme, authority = self.origin.scheme, self.origin.raw_authority
        return URL.build(
            scheme=scheme, authority=authority, path=path, query_string=target.raw_query_string, encoded=True
        )

    def target_for(self, url: URL) -> str | None:
        """What to ask the proxy for to reach this URL, or None if it lies outside the upstream."""
        is_ours = (url.scheme, url.host, url.port) == (self.origin.scheme, self.origin.host, self.origin.port)
        if not is_ours or not url.raw_path.startswith(f"{self.path}/"):
            return None
        return "/" + url.raw_path_qs.removeprefix(self.path).lstrip("/")  # Two slashes would name a host.


def is_local(host: str) -> bool:
    """Whether this name or address is the loopback interface's, whatever a name server says."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return f".{host}".lower().removesuffix(".").endswith(".localhost")


def host_in(header: str) -> str:
    """The name or address in a `Host` header."""
    return re.sub(r":\d*$", "", header).strip("[]")
