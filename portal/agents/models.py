import json
from typing import Any

from django.db import models
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils.crypto import salted_hmac

from portal.agents.kinds import KINDS, AgentKind
from portal.teams.models import Team
from runner import agents


class Definition(models.Model):
    """The fields needed to connect to an agent or to start it. Only its team may read them."""

    kind = models.CharField(max_length=20, help_text="A key of `kinds.KINDS`.")
    url = models.CharField(max_length=500, blank=True)
    urls_by_type = models.JSONField(default=dict, blank=True)
    headers = models.JSONField(default=dict, blank=True)
    config = models.JSONField(default=dict, blank=True)

    class Meta:
        abstract = True

    @property
    def traits(self) -> AgentKind:
        return KINDS[self.kind]

    @property
    def hosted(self) -> bool:
        return self.traits.is_hosted

    @property
    def algorithm(self) -> str:
        return str(self.config.get("algorithm", ""))

    def get_definition(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in Definition._meta.fields}

    def get_spec(self) -> agents.Agent:
        return self.traits.make_spec(self.get_definition())

    def get_server(self) -> str:
        return self.traits.get_server(self.get_definition())

    def format_definition(self) -> str:
        return self.traits.format_definition(self.get_definition())


class Agent(Definition):
    """An agent with no `team` is a baseline."""

    team = models.ForeignKey(Team, models.CASCADE, null=True, blank=True, related_name="agents")
    name = models.CharField(max_length=60)
    retired = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    checked_at = models.DateTimeField(null=True, blank=True)
    findings = models.JSONField(default=list, blank=True)
    round_trip_ms = models.FloatField(null=True, blank=True)
    verified_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["name", "id"]
        constraints = [
            models.UniqueConstraint(
                Coalesce("team", 0), "name", condition=models.Q(retired=False), name="agent_name"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("agents:detail", args=[self.pk])

    @property
    def is_verified(self) -> bool:
        """Whether the team is known to own the agent's URL."""
        return self.verified_at is not None

    @property
    def can_be_submitted(self) -> bool:
        """Whether the agent may receive messages other than the connection check."""
        return self.is_verified or not self.traits.needs_verification

    @property
    def passes_check(self) -> bool:
        """Whether the last connection check found no error."""
        return all(finding["level"] != "error" for finding in self.findings)

    @property
    def redacted_url(self) -> str:
        """The URL without credentials and query string, which may contain secrets."""
        return self.get_spec().get_name()

    @property
    def verification_token(self) -> str:
        """An HMAC of all team-controlled request data, so a server that echoes requests cannot return it."""
        request_data = json.dumps([self.team_id, self.url, self.urls_by_type, self.headers], sort_keys=True)
        return salted_hmac("agent-proof", request_data, algorithm="sha256").hexdigest()[:24]
