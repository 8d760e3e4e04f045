from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from portal.permissions import (
    get_membership_or_404,
    get_removable_members,
    get_revocable_tokens,
    get_visible_entries,
)
from portal.services import admission
from portal.teams.models import SECRET_PREFIX, Invitation, Team, Token
from portal.views.helpers import UserRequest, flash_result, get_form_kwargs
from portal.views.idempotency import get_form_post
from portal.views.teams.forms import TeamForm, TokenForm


@login_required
def list_own_teams(request: UserRequest) -> HttpResponse:
    form = TeamForm(**get_form_kwargs(request))
    if form.is_valid():
        try:
            return redirect(Team.create_with_owner(form.cleaned_data["name"], request.user))
        except IntegrityError:
            form.add_error("name", "Another team has just taken that name.")
    memberships = request.user.memberships.select_related("team")
    return render(request, "teams/mine.html", {"form": form, "memberships": memberships})


def show_team(request: HttpRequest, slug: str) -> HttpResponse:
    team = get_object_or_404(Team, slug=slug)
    memberships = team.memberships.select_related("user")
    membership = next((member for member in memberships if member.user == request.user), None)
    context = {
        "team": team,
        "membership": membership,
        "memberships": memberships,
        "agents": team.agents.filter(retired=False),
        "entries": get_visible_entries(team, bool(membership)).select_related("campaign"),
        "tokens": Token.objects.filter(membership__team=team).select_related("membership__user"),
        "invitations": Invitation.filter_usable().filter(sender__team=team),
    }
    return render(request, "teams/detail.html", context)


@login_required
def rename_team(request: UserRequest, slug: str) -> HttpResponse:
    team = get_membership_or_404(request.user, slug, owner=True).team
    form = TeamForm(**get_form_kwargs(request), instance=team)
    if form.is_valid():
        return redirect(form.save())
    return render(request, "form.html", {"form": form, "title": "Rename the team"})


@login_required
@require_POST
def set_role(request: UserRequest, slug: str, pk: int) -> HttpResponse:
    team = get_membership_or_404(request.user, slug, owner=True).team
    with flash_result(request):
        get_object_or_404(team.memberships, pk=pk).set_owner(request.POST.get("role") == "owner")
    return redirect(team)


@login_required
@require_POST
def remove_member(request: UserRequest, slug: str, pk: int) -> HttpResponse:
    membership = get_membership_or_404(request.user, slug)
    member = get_object_or_404(get_removable_members(membership), pk=pk)
    with flash_result(request, f"{member} has left the team."):
        member.end()
    return redirect(membership.team)


@login_required
@require_POST
@never_cache
def create_invitation(request: UserRequest, slug: str) -> HttpResponse:
    membership = get_membership_or_404(request.user, slug, owner=True)
    if not (secret := _create_secret_once(request, Invitation(sender=membership))):
        messages.warning(request, "That invitation link has been used or revoked: create a new one.")
        return redirect(membership.team)
    link = request.build_absolute_uri(reverse("teams:join", args=[secret]))
    return render(request, "teams/secret.html", {"team": membership.team, "link": link})


@login_required
@require_POST
def revoke_invitations(request: UserRequest, slug: str) -> HttpResponse:
    team = get_membership_or_404(request.user, slug, owner=True).team
    Invitation.objects.filter(sender__team=team).delete()
    return redirect(team)


def join_team(request: HttpRequest, secret: str) -> HttpResponse:
    """Show the invitation, also to anonymous users, and accept it on a signed-in user's POST."""
    invitation = Invitation.filter_usable().filter(digest=Invitation.compute_digest(secret)).first()
    if not invitation:
        return render(request, "teams/join.html", status=404)
    team = invitation.sender.team
    if request.method == "POST" and request.user.is_authenticated:
        with flash_result(request, f"You are a member of {team}."):
            admission.accept_invitation(invitation, request.user)
        return redirect(team)
    query = {"next": request.path}
    account_urls = {f"{name}_url": reverse(f"account_{name}", query=query) for name in ("login", "signup")}
    return render(request, "teams/join.html", {"team": team, "sender": invitation.sender, **account_urls})


@login_required
@never_cache
def create_token(request: UserRequest, slug: str) -> HttpResponse:
    membership = get_membership_or_404(request.user, slug)
    form = TokenForm(**get_form_kwargs(request), instance=Token(membership=membership))
    if form.is_valid():
        if not (secret := _create_secret_once(request, form.instance)):
            messages.warning(request, "That token has been revoked: create a new one.")
            return redirect(membership.team)
        context = {"team": membership.team, "token": secret, "portal": request.build_absolute_uri("/")}
        return render(request, "teams/secret.html", context)
    return render(request, "form.html", {"form": form, "title": "New API token", "button": "Create token"})


@login_required
@require_POST
def revoke_token(request: UserRequest, slug: str, pk: int) -> HttpResponse:
    membership = get_membership_or_404(request.user, slug)
    get_object_or_404(get_revocable_tokens(membership), pk=pk).delete()
    return redirect(membership.team)


def _create_secret_once(request: HttpRequest, instance: Invitation | Token) -> str | None:
    """A duplicate POST gets the first one's secret, or `None` if its row has since been deleted."""
    post = get_form_post(request)
    if not post:
        return instance.store_secret()
    secret = SECRET_PREFIX + post.derive_secret()
    if not post.is_duplicate:
        return instance.store_secret(secret)
    return secret if type(instance).objects.filter(digest=instance.compute_digest(secret)).exists() else None
