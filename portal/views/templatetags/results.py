"""Template tags that format metrics, leaderboard rows and runs."""

from typing import Any

from django import template
from django.template import Context
from django.template.defaulttags import querystring
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe

from portal.formatting import get_agent_colour
from portal.leaderboards.rows import Row
from portal.permissions import AnyUser, can_view_scores, get_visible_score
from portal.runs.models import Run
from runner.metrics import METRICS, Metric

register = template.Library()
register.filter("colour", get_agent_colour)


@register.filter
def format_metric(value: float | None, metric: Metric | str) -> str:
    return (METRICS[metric] if isinstance(metric, str) else metric).format(value)


@register.filter
def format_row_metric(row: Row, key: str) -> str:
    return METRICS[key].format(row.metrics.get(key))


@register.filter
def format_score(row: Row, metric: Metric) -> str:
    return metric.format(row.score, row.at_least)


@register.simple_tag(takes_context=True)
def get_score_url(context: Context, row: Row) -> str:
    """Return the URL of the row's run or, in a standing, of the history page."""
    if not row.rounds:
        return reverse("runs:detail", args=[row.run])
    board = context["board"]
    return reverse("leaderboards:history", args=[board.campaign.slug], query={"track": board.track.slug})


@register.filter
def format_interval(ends: tuple[float, float], metric: Metric) -> str:
    """Format an interval, with the unit once at the end."""
    number, _, unit = metric.pattern.partition(" ")
    return f"{' to '.join(map(number.format, ends))} {unit}".strip()


@register.filter
def as_points(text: str) -> str:
    """Rewrite a formatted difference of percentages as percentage points."""
    return text.replace("% to", " to").replace("%", " points").replace("-", "−")


@register.simple_tag
def render_cells(row: Row, columns: dict[str, Metric]) -> str:
    values = [(row.metrics.get(metric.key), metric) for metric in columns.values()]
    shown = ((" muted" * (value is None), metric.format(value)) for value, metric in values)
    return format_html_join("", '<td class="number{}">{}</td>', shown)


@register.simple_tag(takes_context=True)
def render_sort_header(context: Context, key: str, label: str, metric: Any = None) -> str:
    """Render a column header that sorts by `key`: best first, and reversed on the next click."""
    current_sort = context["request"].GET.get("sort") or "rank"
    best_first = f"-{key}" if metric and metric.better == "higher" else key
    order = {key: "ascending", f"-{key}": "descending"}.get(current_sort, "none")
    next_sort = {key: f"-{key}", f"-{key}": key}.get(current_sort, best_first)
    link = querystring(context, sort=next_sort, page=None)
    heading = '<th scope="col" class="{}" aria-sort="{}"><a href="{}#table" title="{}">{}</a></th>'
    css_class, title = ("number", metric.description) if metric else ("", "")
    return format_html(heading, css_class, order, link, title, label)


@register.simple_tag(takes_context=True)
def render_tab(context: Context, label: str, route: str) -> str:
    link = reverse(route, args=[context["campaign"].slug])
    current = mark_safe(' aria-current="page"' if link == context["request"].path else "")
    return format_html('<a href="{}"{}>{}</a>', link, current, label)


@register.filter
def format_run_score(run: Run, user: AnyUser) -> str:
    if run.state != Run.State.FINISHED:
        return ""
    if not can_view_scores(user, run.split):
        return "not yet published"
    metric, value = run.track.ranking_metric, get_visible_score(run, user)
    return "not ranked" if value is None else f"{metric.label} {metric.format(value, run.capacity_at_least)}"
