"""A minimal aiohttp agent that reads the body and sends a fixed reply. Arguments: PORT REPLY."""

import sys

from aiohttp import web

from recommenders.server import serve

REPLY = sys.argv[-1].encode()


async def handle(request: web.BaseRequest) -> web.Response:
    await request.read()
    return web.Response(body=REPLY, content_type="application/json")


if __name__ == "__main__":
    serve(handle, "127.0.0.1", int(sys.argv[1]))
