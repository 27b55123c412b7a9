"""Where a request goes, and where it may come from."""

import re
from ipaddress import ip_address

from yarl import URL

from .._core.strings import quoted

_LEADING_V1 = re.compile(r"^(/v1)+(?=/)")


class Upstream:
    """The one server that the proxy talks to."""

    def __init__(self, address: str) -> None:
        try:
            url = URL(address.strip())
        except ValueError:
            url = URL()
        if url.user or url.password or url.query_string or url.fragment:
            # The message leaves the address out, since these parts may hold a key.
            raise ValueError("UPSTREAM must have no user, password or query: clients send their own")
        if url.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:%-]+", url.raw_host or ""):
            raise ValueError(f"UPSTREAM must be a URL such as http://127.0.0.1:8080, not {quoted(address)}")
        self.origin = url.origin()
        self.path = url.raw_path.rstrip("/")

    def __str__(self) -> str:
        return f"{self.origin}{self.path}"

    @property
    def client_path(self) -> str:
        """The path of the base URL to give clients. An upstream path such as `/v1beta/openai` has its own version."""
        return "/v1" if not self.path or self.path.endswith("/v1") else ""

    def url_for(self, target: URL) -> URL:
        """Append a request's target to the upstream's URL as it was written, but with no repeated `/v1`.

        OpenAI's clients expect `/v1` in their base URL, and Anthropic's add it. This lets one base URL serve both.
        """
        version = "" if self.path.endswith("/v1") else "/v1"
        path = self.path + _LEADING_V1.sub(version, target.raw_path)
        scheme, authority = self.origin.scheme, self.origin.raw_authority
        return URL.build(
            scheme=scheme, authority=authority, path=path, query_string=target.raw_query_string, encoded=True
        )

    def target_for(self, url: URL) -> str | None:
        """What to ask the proxy for to reach this URL, or None if it lies outside the upstream."""
        is_same_origin = (url.scheme, url.host, url.port) == (self.origin.scheme, self.origin.host, self.origin.port)
        if not is_same_origin or not url.raw_path.startswith(f"{self.path}/"):
            return None
        return "/" + url.raw_path_qs.removeprefix(self.path).lstrip("/")  # Two slashes would name a host.


def is_local(host: str) -> bool:
    """Whether this is a loopback name or address. We ask no name server, since anyone can point a name there."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return f".{host}".lower().removesuffix(".").endswith(".localhost")


def host_in(header: str) -> str:
    """The name or address in a `Host` header."""
    return re.sub(r":\d*$", "", header).strip("[]")
