"""`python -m benchmarks.forwarder UPSTREAM`: the least that a proxy on aiohttp can do."""

import socket
import sys

from aiohttp import ClientSession, web


async def application(upstream):
    session = ClientSession(upstream)

    async def forward(request):
        async with session.post(request.path, data=await request.read()) as answer:
            response = web.StreamResponse(headers={"Content-Type": answer.content_type})
            await response.prepare(request)
            async for piece in answer.content.iter_any():
                await response.write(piece)
            return response

    routes = web.Application()
    routes.router.add_post("/{path:.*}", forward)
    return routes


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(application(sys.argv[1]), sock=listener, print=None, access_log=None)
