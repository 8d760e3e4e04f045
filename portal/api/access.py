"""API authentication and rate limiting."""

from copy import copy
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from ninja.errors import AuthenticationError
from ninja.security import HttpBearer
from ninja.throttling import SimpleRateThrottle

from portal.permissions import AnyUser
from portal.teams.models import Token


class TokenRequest(HttpRequest):
    auth: Token


class TeamTokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Token:
        # An invalid token is rejected even where a token is optional, so the error is not silent.
        if stored_token := Token.authenticate(token):
            stored_token.user.is_staff = False  # This is not saved. A token never has admin rights.
            return stored_token
        raise AuthenticationError


def allow_anonymous(request: HttpRequest) -> AnonymousUser:
    return AnonymousUser()


OPTIONAL_AUTH: Any = {"auth": [TeamTokenAuth(), allow_anonymous], "openapi_extra": {"security": [{}]}}
"""Options for endpoints that are public, but return more to the owning team's token."""


def get_acting_user(request: HttpRequest, team_id: int | None) -> AnyUser:
    """Return the token's user if the token belongs to `team_id`, else an anonymous user."""
    token = getattr(request, "auth", None)
    if not isinstance(token, Token) or token.membership.team_id != team_id:
        return AnonymousUser()
    return token.user


class CallerThrottle(SimpleRateThrottle):
    """Throttles by team or IP address. Ninja's throttle keys on token names, which are not unique."""

    def allow_request(self, request: HttpRequest) -> bool:
        # The base class stores per-request state on the instance, which threads share.
        return SimpleRateThrottle.allow_request(copy(self), request)

    def wait(self) -> float | None:
        return self.duration

    def get_cache_key(self, request: HttpRequest) -> str:
        token = getattr(request, "auth", None)
        return f"api-team-{token.team.pk}" if isinstance(token, Token) else f"api-{self.get_ident(request)}"
