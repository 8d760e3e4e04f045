"""The querysets of runs that pages, the API and leaderboards share."""

import django_filters
from django.db.models import QuerySet

from portal.eligibility import annotate_exclusion
from portal.runs.models import Run


class RunFilter(django_filters.FilterSet):  # type: ignore[misc]
    campaign = django_filters.CharFilter("track__campaign__slug")
    track = django_filters.CharFilter("track__slug")
    team = django_filters.CharFilter("submission__team__slug")
    agent = django_filters.NumberFilter("submission__agent", max_value=10**18)
    submission = django_filters.NumberFilter("submission", max_value=10**18)
    state = django_filters.ChoiceFilter(choices=Run.State.choices)


def get_detail_queryset() -> QuerySet[Run]:
    """Return runs with the related rows that a report reads."""
    return get_list_queryset(Run.objects.all()).defer(None).select_related("track__hardware")


def get_list_queryset(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Add the related rows that a list of runs shows, and defer the large columns."""
    submission = ("submission__agent", "submission__team", "submission__entry")
    runs = annotate_exclusion(runs).select_related(*submission, "track__campaign__dataset", "split")
    return runs.defer("result", "draws", "log", "metrics", "track__campaign__dataset__profile")
