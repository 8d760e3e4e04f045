"""Errors with their own HTTP status in the API. Pages show them like any `InputError`."""

from recommenders.errors import InputError


class ForbiddenError(InputError):
    """The rules do not allow the action at this time."""

    status = 403


class LimitExceededError(ForbiddenError):
    """A quota or a rate limit is used up."""

    status = 429
