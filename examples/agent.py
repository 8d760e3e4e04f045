"""An ORP agent that recommends the most read articles. Run it as `python agent.py PORT`."""

import json
import sys
from collections import Counter, defaultdict, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from urllib.parse import parse_qs

ARTICLE, PUBLISHER = "25", "27"

recent = defaultdict(lambda: deque(maxlen=500))  # each publisher's latest reads
lock = Lock()


def handle_message(message_type, message):
    if message_type not in ("event_notification", "recommendation_request"):
        return {}
    page = message["context"]["simple"]
    article, reads = int(page.get(ARTICLE, 0)), recent[int(page[PUBLISHER])]
    if message_type == "event_notification":
        if article:
            reads.append(article)
        return {}
    popular = [other for other, _ in Counter(reads).most_common() if other != article]
    return {"recs": {"ints": {"3": popular[: message.get("limit", 6)]}}}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # keeps the connection open
    disable_nagle_algorithm = True  # avoids a 40 ms delay between a reply's headers and body
    run_id = None

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        with lock:
            if Handler.run_id != self.headers["X-Newsarena-Run"]:
                Handler.run_id = self.headers["X-Newsarena-Run"]
                recent.clear()
            reply = json.dumps(handle_message(form["type"][0], json.loads(form["body"][0]))).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
