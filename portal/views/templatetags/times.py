from django import template

from portal.formatting import format_time

register = template.Library()
register.filter(format_time)


@register.filter
def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
