"""Runs the proxy as a process: opens its socket, prints its base URL, and stops on a signal."""

import os
import socket
import sys
from contextlib import suppress

from aiohttp import web
from yarl import URL

from .._proxying.endpoints import plain_path, wire_at
from .._proxying.settings import Settings
from . import log, policy
from .addresses import Upstream, is_local
from .proxy import BUFFER_SIZE, HEADER_SIZE, Proxy

_BACKLOG = 4096
_ACCEPTED_AT_ONCE = 16  # The rest of a burst waits in the kernel, so that its bodies do not fill our memory.
_OPEN_FILES = 2**16
_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # A client needs an address that it can connect to.
# At shutdown, open streams have this long to send their error. aiohttp waits twice as long for one that is stuck.
_SECONDS_TO_STOP = 0.5


def serve(address: str, host: str, port: int, settings: Settings) -> None:
    """Run until SIGINT or SIGTERM. If the proxy cannot start, this raises a `ValueError` that says why."""
    upstream = Upstream(address)
    if wire_at(plain_path(upstream.path)):
        raise ValueError(f"UPSTREAM must be a base URL, and {upstream} is an endpoint: leave out the endpoint's path")
    if upstream.origin.port == port and is_local(upstream.origin.host or "") and is_local(host):
        raise ValueError(f"port {port} is the upstream's: give the proxy another with --port")
    with _listen(host, port) as listener:
        bound, port = listener.getsockname()[:2]
        name = _LOOPBACK_FOR_WILDCARD.get(bound, bound)
        base_url = URL.build(scheme="http", host=name, port=port, path=upstream.client_path)
        _allow_many_sockets()

        def announce(*_: object) -> None:
            # asyncio uses `backlog` both for the queue's length and for how many it accepts at once. We want a longer
            # queue, so we set that again now that asyncio has started.
            listener.listen(_BACKLOG)
            print(f"Give clients the base URL {base_url} to reach {upstream}", flush=True)

        web.run_app(
            Proxy(upstream, settings, is_local(bound)).application(),
            sock=listener,
            backlog=_ACCEPTED_AT_ONCE,
            print=announce,
            handler_cancellation=True,  # When a client leaves, this closes its request to the upstream.
            shutdown_timeout=_SECONDS_TO_STOP,
            access_log=None,
            logger=log.server_logger(),
            read_bufsize=BUFFER_SIZE,
            max_field_size=HEADER_SIZE,
        )
    if policy.is_being_asked():  # Python aborts at its exit if a thread is still waiting in `input()`.
        sys.stdout.flush()
        os._exit(0)


def _listen(host: str, port: int) -> socket.socket:
    if not host:  # A socket would listen on every interface, though the likely cause is an unset shell variable.
        raise ValueError("--host is empty: give an address, such as 127.0.0.1")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ValueError(f"cannot listen on {host} port {port}: {cause}. Choose another --host or --port") from None


def _allow_many_sockets() -> None:
    """Raise the limit on open files. Each stream takes two sockets, and a shell's usual limit is 256 or 1,024."""
    with suppress(ImportError, OSError, ValueError):
        import resource  # Windows has neither the module nor the limit.

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            wanted = min(hard, _OPEN_FILES) if hard > 0 else _OPEN_FILES  # A negative limit means that there is none.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
