from collections.abc import Iterable
from itertools import chain, count

from django.utils.text import slugify


def make_unique_slug(name: str, taken: Iterable[str], fallback: str) -> str:
    """Return a slug for `name` that is not in `taken`. `fallback` is for names with no ASCII letters."""
    stem = slugify(name)[:40].strip("-_") or fallback
    used = set(taken)
    return next(slug for slug in chain([stem], (f"{stem}-{n}" for n in count(2))) if slug not in used)
