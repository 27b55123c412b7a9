from ...serve.conftest import _upstream, guard, proxy, upstream

__all__ = ["_upstream", "guard", "proxy", "upstream"]
