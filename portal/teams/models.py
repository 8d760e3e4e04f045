import hashlib
import secrets
from datetime import timedelta
from typing import Any, Self

from django.contrib.auth.models import User
from django.db import models, transaction
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from portal.errors import ForbiddenError
from portal.slugs import make_unique_slug

INVITATION_TTL = timedelta(days=7)
SECRET_PREFIX = "na_"


class Team(models.Model):
    name = models.CharField(max_length=60)
    slug = models.SlugField(unique=True, editable=False)
    members: "models.ManyToManyField[User, Membership]" = models.ManyToManyField(
        User, through="Membership", related_name="teams"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="team_name", violation_error_message="Another team has that name."
            )
        ]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        taken = Team.objects.values_list("slug", flat=True)
        self.slug = self.slug or make_unique_slug(self.name, taken, "team")
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("teams:detail", args=[self.slug])

    @classmethod
    @transaction.atomic
    def create_with_owner(cls, name: str, owner: User) -> Self:
        team = cls.objects.create(name=name)
        team.memberships.create(user=owner, is_owner=True)
        return team


class Membership(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    is_owner = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_membership")]

    def __str__(self) -> str:
        return self.user.username

    @transaction.atomic
    def end(self) -> None:
        """Delete the membership, with its tokens and invitations."""
        self._require_other_owner()
        self.delete()

    @transaction.atomic
    def set_owner(self, is_owner: bool) -> None:
        if not is_owner:
            self._require_other_owner()
            self.invitations.all().delete()
        self.is_owner = is_owner
        self.save(update_fields=["is_owner"])

    def _require_other_owner(self) -> None:
        if list(self.team.memberships.select_for_update().filter(is_owner=True)) == [self]:
            raise ForbiddenError("A team needs an owner: make another member one first.")


class Secret(models.Model):
    """A secret that is stored as a digest. It has 256 random bits, so a fast hash is enough."""

    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def store_secret(self, secret: str = "") -> str:
        """Store the digest of `secret`, which by default is a new random one, and return `secret`."""
        secret = secret or SECRET_PREFIX + secrets.token_urlsafe(32)
        self.digest = self.compute_digest(secret)
        self.save()
        return secret

    @staticmethod
    def compute_digest(secret: str) -> str:
        return hashlib.sha256(secret.encode()).hexdigest()


class Invitation(Secret):
    """A link that lets one person join."""

    sender = models.ForeignKey(Membership, models.CASCADE, related_name="invitations")

    def __str__(self) -> str:
        return f"Invitation to {self.sender.team}"

    @classmethod
    def filter_usable(cls) -> models.QuerySet[Self]:
        return cls.objects.filter(created_at__gt=timezone.now() - INVITATION_TTL)


class Token(Secret):
    """Lets a program act as one member of one team."""

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=60, help_text="Where it will be used, such as “laptop” or “CI”.")
    used_at = models.DateTimeField(null=True, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def team(self) -> Team:
        return self.membership.team

    @property
    def user(self) -> User:
        return self.membership.user

    @classmethod
    def authenticate(cls, secret: str) -> Self | None:
        matching = cls.objects.filter(digest=cls.compute_digest(secret), membership__user__is_active=True)
        token = matching.select_related("membership__team", "membership__user").first()
        # `used_at` is updated at most once a minute, so that polling causes few writes.
        if token and (not token.used_at or timezone.now() - token.used_at > timedelta(minutes=1)):
            matching.update(used_at=timezone.now())
        return token
