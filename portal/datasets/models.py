import shutil
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import models
from django.urls import reverse

from runner import logs
from runner.scratch import ScratchDirectory


class Dataset(models.Model):
    """An imported log. It is made in the background, from uploads or from another dataset."""

    class State(models.TextChoices):
        WAITING = "waiting"
        IMPORTING = "importing"
        READY = "ready"
        FAILED = "failed"

    name = models.CharField(max_length=120)
    listed = models.BooleanField(default=True, help_text="A campaign's splits are not listed.")
    created_at = models.DateTimeField(auto_now_add=True)

    uploads = models.JSONField(default=list, help_text="Names in the storage, until the import ends.")
    source = models.ForeignKey("self", models.SET_NULL, null=True, related_name="cuts")
    options = models.JSONField(default=dict, help_text="Options of the reader or of the cut.")

    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    attempt = models.PositiveSmallIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    file = models.FileField(upload_to="datasets", max_length=200)
    digest = models.CharField(max_length=80, blank=True)
    info = models.JSONField(default=dict)
    profile = models.JSONField(default=dict, help_text="The histograms on the dataset's page.")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("datasets:detail", args=[self.pk])

    @property
    def ready(self) -> bool:
        return self.state == self.State.READY

    @property
    def synthetic(self) -> bool:
        return bool(self.info.get("synthetic"))

    @property
    def views(self) -> int:
        return int(self.info.get("views", 0))

    @property
    def start(self) -> datetime:
        return datetime.fromtimestamp(self.info["start"] / 1000, UTC)

    @property
    def end(self) -> datetime:
        return datetime.fromtimestamp(self.info["end"] / 1000, UTC)

    @property
    def publishers(self) -> dict[str, int]:
        """The view count of each publisher, by name."""
        return dict(self.profile["views_by_publisher"])

    def overlaps(self, other: "Dataset") -> bool:
        """Whether the two may share views. A cut or a second upload has a new digest, but the same times."""
        same_time = self.start <= other.end and other.start <= self.end
        return same_time and self.synthetic == other.synthetic and not self._is_apart_from(other)

    def _is_apart_from(self, other: "Dataset") -> bool:
        # Publisher names are comparable only between cuts of the same dataset.
        siblings = self.source_id is not None and self.source_id == other.source_id
        return siblings and self.publishers.keys().isdisjoint(other.publishers)

    @classmethod
    def filter_usable(cls) -> "models.QuerySet[Dataset]":
        """Return the datasets that a campaign can use."""
        return cls.objects.filter(listed=True, state=cls.State.READY)

    def open(self) -> logs.Dataset:
        """Open the dataset. A file in remote storage is downloaded once and cached by its digest."""
        if isinstance(default_storage, FileSystemStorage):
            return logs.Dataset(self.file.path, self.name)
        cached = get_cache_directory() / f"{self.digest}.parquet"
        if not cached.exists():
            cached.parent.mkdir(parents=True, exist_ok=True)
            with ScratchDirectory(cached.parent) as scratch_directory:
                download_file(self.file.name, scratch_directory / cached.name).replace(cached)
        return logs.Dataset(cached, self.name)


def get_cache_directory() -> Path:
    return Path(settings.HOME, "cache")


def download_file(name: str, path: Path) -> Path:
    with default_storage.open(name) as stored, path.open("wb") as local:
        shutil.copyfileobj(stored, local)
    return path
