import base64
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.urls import reverse

from portal.campaigns.models import Campaign, ModerationAction, Submission
from portal.datasets.models import Dataset
from portal.services import admission, submissions
from portal.teams.models import Invitation, Team, Token
from portal.views import idempotency
from tests.portal.factories import get_initial_form_data


@pytest.fixture
def browser(team, admin):
    """An admin who also owns `team`, with CSRF checks on."""
    team.memberships.create(user=admin, is_owner=True)
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin)
    return client


def get_form_data(browser, url, **values):
    page = browser.get(url)
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]
    return get_initial_form_data(page) | {"csrfmiddlewaretoken": token} | values


def post_concurrently(browser, url, make_data, request_count=4):
    barrier = Barrier(request_count, timeout=30)

    def send_post(_):
        client = Client(enforce_csrf_checks=True)
        client.cookies.load({name: cookie.value for name, cookie in browser.cookies.items()})
        barrier.wait()
        try:
            return client.post(url, make_data())
        finally:
            connection.close()

    with ThreadPoolExecutor(request_count) as pool:
        return list(pool.map(send_post, range(request_count)))


def get_secret(response):
    return re.search(r'id="secret">(?:.*/join/)?(na_[\w-]+)', response.text)[1]


@pytest.mark.parametrize("model", [Submission, ModerationAction, Campaign, Dataset])
def test_concurrent_duplicates_create_one_row_and_get_one_redirect(
    transactional_db, browser, campaign, agent, owner, model
):
    entry = admission.enter_campaign(campaign, agent.team, owner)
    url, values = {
        Submission: (reverse("campaigns:submit", args=[campaign.slug]), {}),
        ModerationAction: (f"/admin/entries/{entry.pk}/grant/", {"reason": "An outage."}),
        Campaign: (
            reverse("campaigns:new"),
            {"name": "New", "dataset": campaign.dataset_id, "shares_data": 1},
        ),
        Dataset: (reverse("datasets:list"), {}),
    }[model]
    data, row_count = get_form_data(browser, url, **values), model.objects.count()
    responses = post_concurrently(browser, url, lambda: data | {"log": SimpleUploadedFile("a.csv", b"a,b")})
    assert {(response.status_code, response.get("Location")) for response in responses} == {
        (302, responses[0].url)
    }
    assert model.objects.count() == row_count + 1


@pytest.fixture(params=[Token, Invitation])
def secret_form(request, browser, team):
    """The model, URL and data of a form whose response shows a secret."""
    url = reverse("teams:new_token" if request.param is Token else "teams:invite", args=[team.slug])
    return request.param, url, get_form_data(browser, reverse("teams:mine"), name="CI")


def test_concurrent_duplicates_show_one_secret_that_is_not_stored(transactional_db, browser, secret_form):
    model, url, data = secret_form
    (secret,) = set(map(get_secret, post_concurrently(browser, url, lambda: data)))
    assert model.objects.get().digest == model.compute_digest(secret)
    with connection.cursor() as cursor:
        cursor.execute("SELECT cache_key, value FROM cache")
        stored = b"".join(key.encode() + base64.b64decode(value) for key, value in cursor.fetchall())
    assert b"PostRecord" in stored
    assert secret.removeprefix("na_").encode() not in stored
    assert data["csrfmiddlewaretoken"].encode() not in stored


def test_a_duplicate_does_not_recreate_a_revoked_secret(browser, secret_form):
    model, url, data = secret_form
    browser.post(url, data)
    model.objects.all().delete()
    assert "revoked: create a new one" in browser.post(url, data, follow=True).text
    assert not model.objects.exists()


def test_a_page_that_is_rendered_again_acts_again(browser, team):
    url = reverse("teams:new_token", args=[team.slug])
    secrets = {get_secret(browser.post(url, get_form_data(browser, url, name="CI"))) for _ in range(2)}
    assert len(secrets) == Token.objects.count() == 2


def test_uploads_that_differ_only_in_content_both_act(browser):
    url = reverse("datasets:list")
    data = get_form_data(browser, url)
    for content in (b"a,b", b"a,c", b"a,b"):
        browser.post(url, data | {"log": SimpleUploadedFile("log.csv", content)})
    assert Dataset.objects.count() == 2


def test_an_upload_is_read_whole_after_it_was_digested(browser, team):
    url = reverse("agents:new_file", args=[team.slug])
    file = SimpleUploadedFile("agent.toml", b'algorithm = "random"')
    browser.post(url, get_form_data(browser, url, name="Uploaded", file=file))
    assert team.agents.get().algorithm == "random"


@pytest.mark.parametrize("token_location", ["field", "header"])
def test_a_script_that_copies_the_cookie_is_not_deduplicated(browser, team, token_location):
    url = reverse("teams:new_token", args=[team.slug])
    browser.get(url)
    token = browser.cookies["csrftoken"].value
    data = {"name": "CI"} | ({"csrfmiddlewaretoken": token} if token_location == "field" else {})
    for _ in range(2):
        browser.post(url, data, headers={"X-CSRFToken": token})
    assert Token.objects.count() == 2


@pytest.mark.parametrize("first_response_arrived", [True, False])
def test_a_duplicate_shows_the_flash_message_once(browser, agent, first_response_arrived):
    url, data = reverse("agents:remove", args=[agent.pk]), get_form_data(browser, agent.get_absolute_url())
    assert browser.post(url, data).cookies["messages"].value
    if not first_response_arrived:
        del browser.cookies["messages"]
    assert browser.post(url, data, follow=True).text.count("Popular is removed.") == 1


def test_a_duplicate_of_a_rejected_form_runs_the_view_again(browser, other_team):
    url = reverse("teams:mine")
    data = get_form_data(browser, url, name=other_team.name)
    assert "Another team has that name" in browser.post(url, data).text
    other_team.delete()
    assert browser.post(url, data).url == Team.objects.get(name=data["name"]).get_absolute_url()


def test_a_duplicate_of_a_crashed_post_runs_the_view_again(browser, campaign, agent, monkeypatch):
    url = reverse("campaigns:submit", args=[campaign.slug])
    data = get_form_data(browser, url)
    monkeypatch.setattr(submissions, "submit_agent", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        browser.post(url, data)
    monkeypatch.undo()
    browser.post(url, data)
    assert campaign.submissions.count() == 1


def test_a_duplicate_times_out_without_acting_while_the_first_runs(browser, campaign, agent, monkeypatch):
    url = reverse("campaigns:submit", args=[campaign.slug])
    data, submit, duplicates = get_form_data(browser, url), submissions.submit_agent, []

    def submit_after_duplicate(*arguments):
        duplicates.append(browser.post(url, data))
        return submit(*arguments)

    monkeypatch.setattr(idempotency, "WAIT_TIMEOUT_S", 0.1)
    monkeypatch.setattr(submissions, "submit_agent", submit_after_duplicate)
    first = browser.post(url, data)
    assert [response.status_code for response in duplicates] == [409]
    assert browser.post(url, data).url == first.url
    assert campaign.submissions.count() == 1
