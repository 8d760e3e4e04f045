"""Builders of test data."""

from collections import defaultdict
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from django.utils import timezone

from portal.campaigns.models import Campaign
from portal.services import planning
from portal.services.rounds import advance_campaigns
from portal.worker.imports import import_pending
from recommenders import orp
from runner.scenarios import create_scenario


def make_campaign(dataset, rounds=0, **fields):
    """Create a campaign whose rounds are due daily, starting in about 12 hours."""
    if rounds:
        first = timezone.now().replace(minute=0, second=0, microsecond=0) + timedelta(hours=12)
        closes_at = first + timedelta(days=rounds - 1, microseconds=-1)
        fields = {"has_rounds": True, "schedule": f"0 {first.hour} * * *", "closes_at": closes_at} | fields
    campaign = Campaign(
        **{"name": "Contest", "dataset": dataset, "open_to_all": True, "has_rounds": False} | fields
    )
    planning.save_campaign(campaign)
    add_track(campaign, "quality")
    import_pending()
    advance_campaigns()
    campaign.refresh_from_db()
    return campaign


def add_track(campaign, scenario, name=None, repeats=1, **settings):
    settings = create_scenario(scenario, {"deadline_ms": 2000} | settings).get_settings()
    return campaign.tracks.create(
        name=name or scenario, scenario=scenario, settings=settings, repeats=repeats
    )


def make_due(campaign, *numbers):
    campaign.splits.filter(number__in=numbers).update(due_at=timezone.now())


def get_initial_form_data(page):
    """Return the data that a browser would post for the page's unmodified forms."""
    data = {}
    for name in ("form", "values", "reader"):
        for field in page.context.get(name) or ():
            value = field.value()
            if value is not None and value is not False and field.widget_type != "password":
                data[field.html_name] = value
            elif field.widget_type == "select":
                data[field.html_name] = next(iter(field.field.widget.choices))[0]
    return data


class RecordingAgent(BaseHTTPRequestHandler):
    """An agent that records every read, and answers with what the recording says the user reads next."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        message = orp.read_message(self.rfile.read(int(self.headers["Content-Length"])))
        server.received.append((self.path, self.headers, message))
        reply = b""
        server.on_message(message)
        if isinstance(message, orp.View):
            _, user, article = message.get_ids()
            server.reads[user][message.timestamp] = article
        if isinstance(message, orp.RecommendationRequest):
            ahead = [read for time, read in sorted(server.reads[user].items()) if time > message.timestamp]
            reply = orp.write_reply(ahead[: message.limit])
        self.send_response(200)
        self.send_header("X-Echo", f"{server.token} {self.path} {self.headers['X-Secret']}")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@contextmanager
def start_agent_server(host="127.0.0.1"):
    """Serve a `RecordingAgent` at `.url`, which echoes `.token` and appends to `.received`."""
    with ThreadingHTTPServer((host, 0), RecordingAgent) as server:
        server.url = f"http://{host}:{server.server_port}/"
        server.token, server.received, server.reads = "", [], defaultdict(dict)
        server.on_message = lambda message: None
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
