import re
from urllib.parse import urlsplit

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve

from portal.api.urls import api
from portal.runs.models import Run
from portal.teams.models import Team
from tests.portal.results import make_auth_headers
from tests.portal.site.conftest import HOSTILE
from tests.portal.site.routes import list_routes

AUDIENCES_BY_ROLE = {
    "visitor": {"anyone"},
    "rival": {"anyone", "signed in"},
    "member": {"anyone", "signed in", "team", "team or admin"},
    "owner": {"anyone", "signed in", "team", "team or admin", "owner"},
    "admin": {"anyone", "signed in", "team or admin", "admin"},
}


@pytest.fixture
def browser(request, role, route_values, login_as):
    """Signed in as `role`, and with a token of its team."""
    if role == "visitor":
        return Client()
    user = request.getfixturevalue(role)
    user.set_password("a password")
    user.save()
    browser = login_as(user)
    team = user.teams.first() or Team.create_with_owner("The admin's team", user)
    browser.defaults["HTTP_AUTHORIZATION"] = make_auth_headers(user, team)["Authorization"]
    return browser


def iter_patterns(resolver, prefix=""):
    for item in resolver.url_patterns:
        route = prefix + str(item.pattern)
        yield from iter_patterns(item, route) if isinstance(item, URLResolver) else [route]


def test_every_route_and_api_operation_is_known(route_values):
    known = {(method, resolve(urlsplit(url).path).route) for _, method, url in list_routes(route_values)}
    assert {route for _, route in known} == set(iter_patterns(get_resolver()))
    for path, methods in api.get_openapi_schema(path_prefix="api/v1/")["paths"].items():
        assert {
            (method.upper(), path.strip("/").replace("{", "<").replace("}", ">")) for method in methods
        } <= known


def send(browser, method, url, route_values):
    """Send the request in a transaction that is rolled back."""
    body = (
        {"agent": route_values["agent"]}
        if url.endswith("submissions")
        else {"name": "a", "config": {"algorithm": "random"}}
    )
    more = {"data": body, "content_type": "application/json"} if "/api/" in url and method != "GET" else {}
    with transaction.atomic():
        response = getattr(browser, method.lower())(url, **more)
        transaction.set_rollback(True)
    return response


def classify_response(response):
    if response.get("Location", "").startswith("/accounts/login/") or response.status_code == 401:
        return "sign in"
    # The API returns 400 for an action that is invalid in this state, such as rerunning a queued run.
    return "allowed" if response.status_code <= 400 else response.status_code


@pytest.mark.parametrize("role", AUDIENCES_BY_ROLE)
def test_each_route_allows_its_audience_and_nobody_else(role, browser, route_values):
    expected, seen = {}, {}
    for audience, method, url in list_routes(route_values):
        refusal = "sign in" if role == "visitor" and audience != "nobody" else 404
        methods = [method] if audience in AUDIENCES_BY_ROLE[role] or "/api/" in url else {method, "POST"}
        for item in methods:
            expected[item, url] = "allowed" if audience in AUDIENCES_BY_ROLE[role] else refusal
            seen[item, url] = classify_response(send(browser, item, url, route_values))
    assert {key: got for key, got in seen.items() if got != expected[key]} == {}


def fetch_all_pages(browser, route_values):
    """Return the response of every GET route, for every round and run, by URL."""
    urls = [
        url for _, method, url in list_routes(route_values) if method == "GET" and "/practice/" not in url
    ]
    boards = [url for url in urls if re.search("leaderboard|compare|history|overview", url)]
    urls += [f"{url}?round={number}" for url in boards for number in (0, 1, 2, "standing")]
    urls += [url.format(run.pk) for run in Run.objects.all() for url in ("/runs/{}/", "/api/v1/runs/{}")]
    return {url: browser.get(url) for url in urls}


TEAM_SECRETS = {"secret-path", "4321.5", "practice-log", "void-reason"}
ROUND_SCORES = {"7.777%", "0.07777"}
NEVER_VISIBLE = {"secret-header", "round-log"}


@pytest.mark.parametrize(
    ("role", "visible_markers"),
    [
        ("visitor", set()),
        ("rival", set()),
        ("member", TEAM_SECRETS),
        # An admin is shown a URL that awaits approval, and a round's scores before publishing them.
        ("admin", {"secret-path", "void-reason", *ROUND_SCORES}),
    ],
)
def test_secrets_show_to_those_who_may_see_them_alone_and_names_stay_text(
    role, visible_markers, browser, route_values
):
    shown = fetch_all_pages(browser, route_values)
    marks = TEAM_SECRETS | ROUND_SCORES | NEVER_VISIBLE
    where = {mark: [url for url, response in shown.items() if mark in response.text] for mark in marks}
    assert {mark: urls for mark, urls in where.items() if urls and mark not in visible_markers} == {}
    assert all(where[mark] for mark in visible_markers)

    pages = {url: response.text for url, response in shown.items() if "html" in response["Content-Type"]}
    assert [url for url, text in pages.items() if HOSTILE in text] == []
    assert "&lt;script&gt;alert(1)" in pages[f"/campaigns/{route_values['campaign']}/leaderboard/"]
    inline = re.compile(r"<style|<script(?![^>]*(src=|application/json))|<\w[^>]* (style|on\w+)=")
    assert [url for url, text in pages.items() if inline.search(text)] == []
    assert all("default-src 'self'" in response["Content-Security-Policy"] for response in shown.values())


def test_no_exported_cell_is_a_formula(client, route_values):
    exported = client.get(f"/campaigns/{route_values['campaign']}/leaderboard.csv").text
    assert exported.count("=SUM(A1)") == exported.count(",'=SUM(A1)") == 2


def test_styles_and_scripts_are_served_with_debug_off(client, db, settings):
    assert not settings.DEBUG
    text = client.get("/").text + client.get("/api/v1/docs").text
    files = re.findall(r'<(?:link|script)[^>]* (?:href|src)="([^"]+)"', text)
    assert {"/static/vendor/pico.css", "/static/vendor/chart.js", "/static/portal/portal.css"} < set(files)
    for file in files:
        response = client.get(file)
        assert (response.status_code, file.startswith("/static/")) == (200, True), file
        assert b"".join(response.streaming_content)
