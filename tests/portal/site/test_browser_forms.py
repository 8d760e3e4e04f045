"""Form behaviour that depends on the browser."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.urls import reverse
from playwright.sync_api import expect, sync_playwright

from portal.teams.models import Token
from tests.portal.factories import make_campaign
from tests.portal.runs.conftest import deployment  # noqa: F401
from tests.prerequisites import require_program

# The second click comes while the first request is in flight, so the browser shows the second response.
DOUBLE_CLICK = "(button) => { button.click(); setTimeout(() => button.click(), 100); }"
SLOW_NETWORK = {"offline": False, "latency": 1000, "downloadThroughput": -1, "uploadThroughput": -1}


@pytest.fixture
def run_in_browser(deployment, login_as):  # noqa: F811
    """Calls `action(page)` on a thread, since Django refuses queries beside Playwright's event loop."""
    chromium = require_program("chromium", "chromium-browser", "google-chrome")

    def run_action(user, action):
        session_id = login_as(user).cookies["sessionid"].value
        deployment.start_portal("--no-demo")

        def drive_browser():
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=chromium).new_page(base_url=deployment.url)
                page.set_default_timeout(60_000)
                page.context.add_cookies([{"name": "sessionid", "value": session_id, "url": deployment.url}])
                return action(page)

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(drive_browser).result()

    return run_action


def double_click(page, button_name):
    """Return the number of POST requests that the double click sent."""
    methods = []
    page.on("request", lambda request: methods.append(request.method))
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", SLOW_NETWORK)
    with page.expect_event("domcontentloaded"):
        page.get_by_role("button", name=button_name).evaluate(DOUBLE_CLICK)
    devtools.send("Network.emulateNetworkConditions", SLOW_NETWORK | {"latency": 0})
    return methods.count("POST")


def test_a_double_click_acts_once(run_in_browser, campaign, agent, owner):
    def submit_and_create_token(page):
        page.goto(reverse("campaigns:submit", args=[campaign.slug]))
        assert double_click(page, "Submit agent") == 2
        assert "/runs/" in page.url
        page.goto(reverse("teams:new_token", args=[agent.team.slug]))
        page.get_by_label("Name").fill("CI")
        assert double_click(page, "Create token") == 2
        return page.locator("#secret").inner_text()

    secret = run_in_browser(owner, submit_and_create_token)
    assert campaign.submissions.count() == 1
    assert Token.authenticate(secret) == Token.objects.get()


def test_changing_the_zone_keeps_stored_instants_and_typed_text(run_in_browser, dataset, admin):
    opens_at, closes_at = datetime(2024, 10, 27, 1, 30, 15, tzinfo=UTC), datetime(2091, 7, 1, 10, tzinfo=UTC)
    campaign = make_campaign(dataset, time_zone="Europe/Berlin", opens_at=opens_at, closes_at=closes_at)

    def change_zone_and_retype(page):
        page.goto(reverse("campaigns:edit", args=[campaign.slug]))
        zone, opens, closes = map(page.locator, ("#id_time_zone", "#id_opens_at", "#id_closes_at"))
        zone.select_option("Asia/Tokyo")
        expect(closes).to_have_value("2091-07-01T19:00")
        closes.fill("2091-07-01T12:00")
        # The page that reports a form error must still tell the stored time from the typed one.
        page.locator("#id_schedule").fill("weekly")
        page.get_by_role("button", name="Save campaign").click()
        page.get_by_text("Nothing was saved").wait_for()
        page.wait_for_load_state()
        page.locator("#id_schedule").fill("")
        zone.select_option("America/Sao_Paulo")
        expect(opens).to_have_value("2024-10-26T22:30")
        expect(closes).to_have_value("2091-07-01T12:00")
        page.get_by_role("button", name="Save campaign").click()
        page.wait_for_url(f"**{reverse('campaigns:manage', args=[campaign.slug])}")

    run_in_browser(admin, change_zone_and_retype)
    campaign.refresh_from_db()
    assert (campaign.opens_at, campaign.closes_at) == (opens_at, datetime(2091, 7, 1, 15, tzinfo=UTC))
