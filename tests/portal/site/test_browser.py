from playwright.sync_api import expect, sync_playwright

from tests.portal.factories import make_campaign
from tests.portal.results import make_run
from tests.portal.runs.conftest import deployment  # noqa: F401
from tests.prerequisites import require_program

TEAM = "<script>alert(1)</script>"
GET_CHART_LABELS = (
    "[...document.querySelectorAll('canvas')].map((canvas) => Chart.getChart(canvas).data.datasets[0].label)"
)


def test_a_new_user_goes_from_sign_up_to_the_leaderboard(deployment, dataset):  # noqa: F811
    chromium = require_program("chromium", "chromium-browser", "google-chrome")
    make_run(make_campaign(dataset), "a baseline", 0)
    deployment.start_portal("--no-demo")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        # This collects blocked scripts and styles, missing files and chart errors.
        errors = []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))

        page.goto(deployment.url)
        page.get_by_role("link", name="Sign up").click()
        page.get_by_label("Username").fill("newcomer")
        for field in page.locator("[type=password]").all():
            field.fill("a long enough password")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Create team").wait_for()
        page.get_by_label("Name").fill(TEAM)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Add a config").click()
        page.get_by_label("Name").press("Enter")
        page.get_by_role("button", name="Submit to Contest").click()
        page.get_by_role("button", name="Submit agent").click()

        expect(page.get_by_role("heading", name="All metrics")).to_be_visible()
        page.wait_for_load_state()
        assert page.evaluate(GET_CHART_LABELS) == ["CTR", "p99", "CPU", "Memory"]
        ctr = page.locator(".stats dd").first.inner_text().split()[0]

        page.get_by_role("button", name="See the leaderboard").click()
        expect(page.locator(".answer")).to_contain_text(f"most_popular ({TEAM}) leads: CTR {ctr}")
        page.wait_for_load_state()
        assert page.evaluate(GET_CHART_LABELS) == [f"most_popular ({TEAM})"] * 2
        page.set_viewport_size({"width": 360, "height": 700})
        page.reload()
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        page.get_by_role("link", name="API").click()
        page.get_by_text("/api/v1/campaigns/{slug}/leaderboard").click()
        expect(page.get_by_text("The ranked agents.")).to_be_visible()
        assert errors == []
