from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from portal.datasets.models import Dataset
from portal.worker import imports
from tests.portal.factories import get_initial_form_data

HEADER = "time,user,article,publisher\n"
SYNTHETIC_ROWS = [
    f"2024-01-01T{n // 10:02}:{n % 10:02}:00,{n % 7 + 1},{n % 5 + 1},site{n % 2}\n" for n in range(100)
]
TABLE = HEADER + "".join(SYNTHETIC_ROWS)


@pytest.fixture
def browser(login_as, admin):
    return login_as(admin)


@pytest.fixture
def upload(browser):
    def post(*texts, **options):
        files = [SimpleUploadedFile(f"day{n}.csv", text.encode()) for n, text in enumerate(texts)]
        return browser.post(reverse("datasets:list"), {"log": files} | options, follow=True)

    return post


def import_latest():
    imports.import_pending()
    return Dataset.objects.first()


def test_an_upload_is_imported_in_the_background_and_then_reported(upload, browser):
    assert "being imported" in upload(TABLE + "never,1,1,site0\n").text
    (stored,) = Dataset.objects.get().uploads
    dataset = import_latest()
    assert (dataset.name, dataset.views, dataset.open().digest) == ("day0.csv", 100, dataset.digest)
    assert not default_storage.exists(stored)
    page = browser.get(dataset.get_absolute_url())
    assert "line 102" in page.text
    assert [sum(chart.lines[0].y) for chart in page.context["charts"]] == [100, 7, 10]


def test_an_upload_needs_files_or_a_directory_and_nothing_else(upload, browser):
    assert " required" not in browser.get(reverse("datasets:list")).text
    assert "or its directory" in upload().text


def test_several_files_are_one_log_which_can_be_renamed(upload, browser):
    upload(HEADER + "".join(SYNTHETIC_ROWS[:40]), HEADER + "".join(SYNTHETIC_ROWS[40:]))
    dataset = import_latest()
    assert (dataset.name, dataset.views) == ("Log of 2 files", 100)
    browser.post(reverse("datasets:rename", args=[dataset.pk]), {"name": "January"})
    assert import_latest().name == "January"


def test_a_directory_may_hold_files_of_one_name(upload):
    halves = SYNTHETIC_ROWS[:40], SYNTHETIC_ROWS[40:]
    upload(directory=[SimpleUploadedFile("clicks.csv", (HEADER + "".join(half)).encode()) for half in halves])
    assert import_latest().views == 100


def test_a_refused_log_names_the_option_and_needs_no_second_upload(upload, browser):
    upload(TABLE.replace("2024-01-01T", "01/02/2024 "))
    dataset = import_latest()
    assert not dataset.file
    page = browser.get(dataset.get_absolute_url())
    assert "--day-first" in dataset.error
    browser.post(
        reverse("datasets:retry", args=[dataset.pk]), get_initial_form_data(page) | {"day_first": "False"}
    )
    assert import_latest().info["start"] == 1_704_153_600_000  # 2 January


def test_an_upload_past_the_stated_limit_is_refused(upload, browser, settings):
    settings.MAX_UPLOAD_BYTES = 2 * 2**20
    assert "2.0\xa0MB" in browser.get(reverse("datasets:list")).text
    assert upload(TABLE * 1000).status_code == 413
    assert not Dataset.objects.exists()


def test_a_dataset_is_cut_by_time_and_publisher(upload, browser, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    upload(TABLE)
    cut = {"name": "Morning", "start": "2024-01-01T02:00", "end": "2024-01-01T05:00", "publishers": ["site1"]}
    browser.post(import_latest().get_absolute_url(), cut)
    dataset = import_latest()
    assert (dataset.name, dataset.views, dataset.info["publishers"]) == ("Morning", 15, 1)


@pytest.mark.parametrize(
    "period",
    [
        {"start": "2025-01-01T00:00"},
        {"end": "2024-01-01T00:00"},
        {"start": "2024-01-01T05:00", "end": "2024-01-01T02:00"},
    ],
)
def test_a_period_with_no_views_is_refused_in_the_form(upload, browser, period):
    upload(TABLE)
    page = browser.post(import_latest().get_absolute_url(), {"name": "Nothing"} | period)
    assert "within 1 Jan 2024, 00:00 UTC to 1 Jan 2024, 09:09 UTC" in page.text
    assert Dataset.objects.count() == 1


def test_a_cut_tells_nothing_of_the_lines_outside_it(upload, browser):
    upload(TABLE + "never,1,1,site0\n")
    browser.post(import_latest().get_absolute_url(), {"name": "Morning", "end": "2024-01-01T05:00"})
    info = import_latest().open().info
    assert (info.views, info.skipped, info.skips) == (50, 0, [])


def test_cuts_of_different_publishers_share_no_views(upload, browser):
    upload(TABLE)
    whole, cuts = import_latest(), []
    for publisher in ("site0", "site1"):
        browser.post(whole.get_absolute_url(), {"name": publisher, "publishers": [publisher]})
        cuts.append(import_latest())
    assert [cuts[0].overlaps(other) for other in (whole, *cuts)] == [True, True, False]


def test_an_import_is_taken_over_only_once_its_lease_has_expired(upload):
    upload(TABLE)
    Dataset.objects.update(state="importing", attempt=1, lease_until=timezone.now() + timedelta(hours=1))
    assert not import_latest().ready
    Dataset.objects.update(lease_until=timezone.now() - timedelta(hours=1))
    assert import_latest().ready


def test_an_import_that_kills_every_worker_fails_and_blocks_nobody(upload):
    upload(TABLE)
    Dataset.objects.update(state="importing", attempt=3, lease_until=timezone.now() - timedelta(hours=1))
    upload(TABLE)
    imports.import_pending()
    assert [dataset.state for dataset in Dataset.objects.all()] == ["ready", "failed"]


def test_deleting_a_dataset_deletes_its_file(browser, dataset, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        browser.post(reverse("datasets:remove", args=[dataset.pk]))
    assert not default_storage.exists(dataset.file.name)


def test_a_campaigns_dataset_cannot_be_deleted(browser, campaign):
    page = browser.post(reverse("datasets:remove", args=[campaign.dataset_id]), follow=True)
    assert "A campaign uses" in page.text


def test_a_file_in_a_remote_storage_is_fetched_once(settings, upload):
    settings.STORAGES = settings.STORAGES | {
        "default": {"BACKEND": "django.core.files.storage.InMemoryStorage"}
    }
    upload(TABLE)
    dataset = import_latest()
    assert dataset.open().info.views == 100
    default_storage.delete(dataset.file.name)
    assert dataset.open().digest == dataset.digest
