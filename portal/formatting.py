"""Formatting that models, services and pages share."""

from datetime import UTC, datetime, tzinfo

COLOUR_COUNT = 12
"""The stylesheet has `--c0` to `--c11`."""


def get_agent_colour(agent_id: int) -> int:
    return agent_id % COLOUR_COUNT


def format_time(when: datetime | None, zone: tzinfo = UTC) -> str:
    """Format a time with its zone's abbreviation."""
    if not when:
        return ""
    local = when.astimezone(zone)
    return f"{local.day} {local:%b %Y, %H:%M %Z}"


def get_summary(documented: type) -> str:
    """Return the first paragraph of the class's docstring."""
    return " ".join((documented.__doc__ or "").split("\n\n")[0].split())
