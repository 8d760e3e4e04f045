"""The API client of `newsarena submit`. It does not import Django."""

from collections.abc import Callable
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import httpx

from recommenders import config
from recommenders.errors import InputError

POLL_INTERVAL_S = 1.0
RETRY_TIMEOUT_S = 120
"""How long `wait_for_run` retries while the portal is unavailable, such as during a restart."""


class PortalUnavailableError(InputError):
    """A transient error: the request may succeed if it is retried."""


class PortalClient:
    def __init__(self, address: str, token: str) -> None:
        self.address = address.rstrip("/")
        if not (token.isascii() and token.strip().isprintable() and token.strip()):
            raise InputError("--token is not an API token: create one on your team's page.")
        self.http = httpx.Client(headers={"Authorization": f"Bearer {token.strip()}"}, timeout=60)

    def request_json(self, method: str, path: str, body: Any = None) -> Any:
        try:
            response = self.http.request(method, f"{self.address}/api/v1{path}", json=body)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise PortalUnavailableError(f"--portal={self.address} cannot be reached: {error}") from None
        is_transient = response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS
        error_class = PortalUnavailableError if is_transient else InputError
        if "json" not in response.headers.get("Content-Type", ""):
            raise error_class(f"--portal={self.address} answered {response.status_code}, not as a portal.")
        if not response.is_success:
            raise error_class(response.json().get("detail"))
        return response.json()

    def submit(self, campaign: str, source: str, name: str | None, headers: dict[str, str]) -> Any:
        # The campaign is looked up first, so that an unknown slug changes no agent.
        slugs = [item["slug"] for item in self.request_json("GET", "/campaigns?limit=1000")["items"]]
        if campaign not in slugs:
            raise InputError(f"The portal has no campaign {campaign}: choose from {', '.join(slugs[:10])}.")
        agent = self.resolve_agent(source, name, headers)
        if not agent["trusted"]:
            self.request_json("POST", f"/agents/{agent['id']}/check")
        return self.request_json("POST", f"/campaigns/{campaign}/submissions", {"agent": agent["id"]})

    def resolve_agent(self, source: str, name: str | None, headers: dict[str, str]) -> Any:
        """Return the team's agent for `source` (a name, URL or config), registering or updating it."""
        agents = self.request_json("GET", "/team")["agents"]
        if not (name or headers or Path(source).is_file()) and (known := _find_agent(agents, "name", source)):
            return known
        definition: dict[str, Any]
        if "://" in source:
            same_url_agent = _find_agent(agents, "url", source)
            if same_url_agent and not headers and name in (None, same_url_agent["name"]):
                return same_url_agent
            # Names are public and URLs are private, so a name is never derived from a URL.
            if not (name or same_url_agent):
                raise InputError("A new URL needs a name for the leaderboard: add --name.")
            name = name or same_url_agent["name"]
            urls_by_type = same_url_agent["urls_by_type"] if same_url_agent else {}
            definition = {"url": source, "urls_by_type": urls_by_type}
        else:
            name, definition = name or Path(source).stem, {"config": config.load(source)}
        definition |= {"name": name, "headers": headers}
        if old := _find_agent(agents, "name", name):
            return self.request_json("PUT", f"/agents/{old['id']}", definition)
        return self.request_json("POST", "/agents", definition)

    def wait_for_run(self, run_id: int, on_poll: Callable[[Any], None]) -> Any:
        """Poll the run until it has ended, and return it."""
        last_response_at = monotonic()
        while True:
            try:
                run = self.request_json("GET", f"/runs/{run_id}")
            except PortalUnavailableError:
                if monotonic() - last_response_at > RETRY_TIMEOUT_S:
                    raise
            else:
                if run["state"] not in ("queued", "running"):
                    return run
                last_response_at = monotonic()
                on_poll(run)
            sleep(POLL_INTERVAL_S)


def _find_agent(agents: list[Any], key: str, value: str | None) -> Any:
    return next((agent for agent in agents if agent[key] == value), None)
