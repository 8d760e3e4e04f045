"""The filter and sort parameters that the leaderboard's page, its exports and the API share."""

from operator import itemgetter
from typing import Any

from django import forms

from portal.leaderboards.columns import COLUMNS
from portal.leaderboards.rows import Row

CATEGORIES = {
    "": "All agents",
    "hosted": "Hosted",
    "own": "On their own server",
    "teams": "Teams’",
    "baselines": "Baselines",
}
SORT_KEYS = [sign + key for key in ("rank", "agent", *COLUMNS) for sign in ("", "-")]


class FilterForm(forms.Form):
    """Filters and sorts rows. An invalid value is ignored, and shown as a form error."""

    q = forms.CharField(
        label="Agent or team", required=False, max_length=60, widget=forms.SearchInput({"hx-preserve": True})
    )
    kind = forms.ChoiceField(label="Show", required=False, choices=list(CATEGORIES.items()))
    sort = forms.ChoiceField(
        required=False, choices={key: key for key in SORT_KEYS}, widget=forms.HiddenInput
    )

    def apply(self, rows: list[Row]) -> list[Row]:
        self.is_valid()
        search_text, kind, sort = (self.cleaned_data.get(name, "") for name in self.fields)
        if search_text:
            rows = [row for row in rows if search_text.casefold() in row.label.casefold()]
        if kind:
            rows = [row for row in rows if kind in _get_categories(row)]
        if not sort:
            return rows
        values = [(_get_sort_value(row, sort.lstrip("-")), row) for row in rows]
        measured = [pair for pair in values if pair[0] is not None]
        measured.sort(key=itemgetter(0), reverse=sort[0] == "-")
        return [row for _, row in measured] + [row for value, row in values if value is None]


def _get_sort_value(row: Row, name: str) -> Any:
    if name in COLUMNS:
        return row.metrics.get(COLUMNS[name].key)
    return row.rank if name == "rank" else row.agent.casefold()


def _get_categories(row: Row) -> tuple[str, str]:
    return "hosted" if row.hosted else "own", "teams" if row.team else "baselines"
