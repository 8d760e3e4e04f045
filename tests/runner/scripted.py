"""An agent whose every byte a test decides. It shares no code with the product.

As a program, `scripted.py PORT BEHAVIOUR` plays one of the classes at the end, for tests under load.
"""

import asyncio
import json
import os
import socket
import struct
import sys
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import parse_qs

REQUEST, EVENT, UPDATE, ERROR = (
    "recommendation_request",
    "event_notification",
    "item_update",
    "error_notification",
)


class Message:
    def __init__(self, head, form):
        self.line, *lines = head.decode().strip().split("\r\n")
        self.headers = dict(line.split(": ", 1) for line in lines)
        fields = parse_qs(form.decode("ascii"), strict_parsing=True)
        self.type, self.body = fields["type"][0], json.loads(fields["body"][0])
        simple = self.body.get("context", {}).get("simple", {})
        self.user, self.article, self.publisher = simple.get("57"), simple.get("25"), simple.get("27")


def make_response(body=b"", status=200, headers=""):
    return f"HTTP/1.1 {status} X\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body


def make_reply(articles):
    return json.dumps({"recs": {"ints": {"3": list(articles)}}}).encode()


def reset(writer):
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


class Agent:
    """Recommends the articles that were read last. Tests override its methods."""

    idle_s = None

    def __init__(self):
        self.received, self.latest = [], {}

    def get_messages(self, type_):
        return [message for message in self.received if message.type == type_]

    async def recommend(self, message):
        return self.latest.get(message.publisher, [])

    async def send_reply(self, articles, writer):
        writer.write(make_response(make_reply(articles)))

    async def send_acknowledgement(self, writer):
        writer.write(make_response())

    async def handle(self, message, writer):
        self.received.append(message)
        if message.type == REQUEST:
            return await self.send_reply(await self.recommend(message), writer)
        if message.type == EVENT and message.article:
            others = [
                article for article in self.latest.get(message.publisher, []) if article != message.article
            ]
            self.latest[message.publisher] = [message.article, *others[:5]]
        return await self.send_acknowledgement(writer)

    async def handle_connection(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
            while not writer.is_closing():
                async with asyncio.timeout(self.idle_s):
                    head = await reader.readuntil(b"\r\n\r\n")
                length = int(head.partition(b"Content-Length: ")[2].split()[0])
                await self.handle(Message(head, await reader.readexactly(length)), writer)
        writer.close()

    async def serve(self, listening, tls=None):
        self.server = await asyncio.start_server(
            self.handle_connection, sock=listening, ssl=tls, backlog=2048
        )
        self.over = asyncio.Event()
        self.loop = asyncio.get_running_loop()
        self.ready.set()
        await self.over.wait()
        self.server.close()


@contextmanager
def serve_agent(agent, tls=None):
    """The agent's URL, while it runs on a thread of this process."""
    listening = socket.create_server(("127.0.0.1", 0))
    port, agent.ready = listening.getsockname()[1], threading.Event()
    thread = threading.Thread(target=asyncio.run, args=[agent.serve(listening, tls)], daemon=True)
    thread.start()
    agent.ready.wait()
    try:
        yield f"https://localhost:{port}/" if tls else f"http://127.0.0.1:{port}/"
    finally:
        agent.loop.call_soon_threadsafe(agent.over.set)
        thread.join()


class Prompt(Agent):
    """Counts requests, and calls `on_request` for each."""

    requests = 0

    async def recommend(self, message):
        self.received.clear()
        self.requests += 1
        self.on_request()
        return await super().recommend(message)

    def on_request(self):
        pass


class Stalls(Prompt):
    def on_request(self):
        if self.requests == 300:
            time.sleep(1)


class Dies(Prompt):
    def on_request(self):
        if self.requests == 100:
            print("giving up", flush=True)
            os._exit(1)


class StopsAccepting(Prompt):
    async def handle(self, message, writer):
        if self.requests < 100:
            return await super().handle(message, writer)
        self.server.close()
        return writer.close()


class Leaks(Prompt):
    def on_request(self):
        self.latest[-self.requests] = b"x" * 2**19


class Mute(Prompt):
    async def recommend(self, message):
        return []


class Spends2ms(Prompt):
    """Its own overhead is inside the 2 ms, so that its capacity is known."""

    free_at = 0

    async def handle(self, message, writer):
        self.free_at = max(self.free_at, time.perf_counter()) + 0.002
        await asyncio.sleep(self.free_at - time.perf_counter())
        await super().handle(message, writer)


class GrowsUnderOverload(Spends2ms):
    """Allocates 100 MiB, and keeps it, once it is half a second behind."""

    backlog = b""

    def on_request(self):
        if self.free_at > time.perf_counter() + 0.5:
            self.backlog = self.backlog or b"x" * 100 * 2**20


class Peeks(Agent):
    """Holds each request until the user's next read comes by, and answers with that."""

    def __init__(self):
        super().__init__()
        self.waiting = {}

    async def recommend(self, message):
        if earlier := self.waiting.pop(message.user, None):
            earlier.put_nowait(message.article)
        self.waiting[message.user] = next_read = asyncio.Queue()
        with suppress(TimeoutError):
            return [await asyncio.wait_for(next_read.get(), 0.5)]
        return []


if __name__ == "__main__":
    played = globals()[sys.argv[2]]()
    played.ready = threading.Event()
    asyncio.run(played.serve(socket.create_server(("127.0.0.1", int(sys.argv[1])), backlog=2048)))
