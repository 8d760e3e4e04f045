"""A team's quota, computed from its submissions and reruns instead of a stored counter."""

from django.db.models import Exists, OuterRef, Q, Sum

from portal.campaigns.models import Entry
from portal.errors import LimitExceededError
from portal.runs.models import UNFINISHED, Run


def count_remaining(entry: Entry) -> int:
    return sum(_count_remaining_by_source(entry))


def select_source(entry: Entry) -> Run.QuotaSource:
    """Return the quota source for the team's next submission or rerun. The caller must lock `entry`."""
    daily_count, granted_count = _count_remaining_by_source(entry)
    if not daily_count and not granted_count:
        raise LimitExceededError(
            f"{entry.team} has used its quota of {entry.campaign.daily_quota} a day: "
            f"submit again after midnight ({entry.campaign.time_zone}), or ask an admin for more."
        )
    return Run.QuotaSource.DAILY if daily_count else Run.QuotaSource.GRANT


def _count_remaining_by_source(entry: Entry) -> tuple[int, int]:
    """Return what is left of today's quota, and of all that admins have granted.

    A submission is refunded if the platform failed one of its runs, and no other run ranks, may still rank,
    or was cancelled after it had sent messages.
    """
    runs = Run.objects.filter(submission=OuterRef("pk"), split__number=0)
    used = Q(ranked=True) | Q(state__in=UNFINISHED) | Q(state=Run.State.CANCELLED, sent=True)
    has_failure = Exists(runs.filter(infrastructure_failed=True, rerun=None))
    submissions = entry.submissions.filter(~has_failure | Exists(runs.filter(used)))
    reruns, midnight = Run.objects.filter(submission__entry=entry), entry.campaign.get_day_start()
    daily_count = (
        submissions.filter(granted=False, created_at__gte=midnight).count()
        + reruns.filter(quota_source=Run.QuotaSource.DAILY, queued_at__gte=midnight).count()
    )
    granted_count = submissions.filter(granted=True).count()
    granted_count += reruns.filter(quota_source=Run.QuotaSource.GRANT).count()
    grants = entry.moderation_actions.aggregate(total=Sum("submissions", default=0))["total"]
    return max(0, entry.campaign.daily_quota - daily_count), max(0, grants - granted_count)
