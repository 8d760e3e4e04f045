import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from portal.teams.models import Invitation, Team, Token


def get_secret(response):
    assert "no-store" in response["Cache-Control"]
    return re.search(r'id="secret">(.*?)<', response.text)[1]


@pytest.fixture
def link(login_as, owner, team):
    return get_secret(login_as(owner).post(reverse("teams:invite", args=[team.slug])))


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "=SUM(A1)", "新闻", "Our team!"])
def test_any_name_gets_a_page_and_stays_text(login_as, rival, team, name):
    page = login_as(rival).post(reverse("teams:mine"), {"name": name}, follow=True)
    assert page.context["team"].name == name
    assert page.context["membership"].is_owner
    assert "<script>alert" not in page.text


def test_a_name_is_taken_in_any_letter_case(login_as, rival, team):
    assert (
        "Another team has that name" in login_as(rival).post(reverse("teams:mine"), {"name": "OUR TEAM"}).text
    )
    assert Team.objects.count() == 1


def test_an_invitation_leads_a_visitor_through_sign_up_and_back(client, link, team):
    page = client.post(link)
    assert "Join Our team?" in page.text
    (sign_up,) = set(re.findall(r'href="(/accounts/signup/[^"]*)"', page.text))
    password = "a long password of words"
    back = client.post(sign_up, {"username": "invited", "password1": password, "password2": password})
    assert link.endswith(back.url)
    client.post(link)
    assert team.members.filter(username="invited").exists()


def test_an_invitation_lets_one_person_join(login_as, link, team, rival, admin):
    assert "Join Our team?" in login_as(rival).get(link).text
    assert rival not in team.members.all()
    login_as(rival).post(link)
    assert not team.memberships.get(user=rival).is_owner
    assert login_as(admin).post(link).status_code == 404


def test_a_member_does_not_use_up_an_invitation(login_as, link, owner):
    login_as(owner).post(link)
    assert Invitation.filter_usable().count() == 1


def test_an_invitation_expires_after_a_week(login_as, link, rival):
    Invitation.objects.update(created_at=timezone.now() - timedelta(days=7))
    assert login_as(rival).post(link).status_code == 404


def test_an_invitation_can_be_revoked(login_as, link, team, owner, rival):
    login_as(owner).post(reverse("teams:revoke_invitations", args=[team.slug]))
    assert login_as(rival).post(link).status_code == 404


def test_only_owners_invite_promote_and_remove(login_as, team, owner, member):
    owners, members = team.memberships.all()
    for name, args in [("invite", []), ("set_role", [members.pk]), ("remove_member", [owners.pk])]:
        url = reverse(f"teams:{name}", args=[team.slug, *args])
        assert login_as(member).post(url, {"role": "owner"}).status_code == 404


def test_the_last_owner_must_hand_over_before_leaving(login_as, team, owner, member):
    owners, members = team.memberships.all()
    leave = reverse("teams:remove_member", args=[team.slug, owners.pk])
    assert "needs an owner" in login_as(owner).post(leave, follow=True).text
    login_as(owner).post(reverse("teams:set_role", args=[team.slug, members.pk]), {"role": "owner"})
    login_as(owner).post(leave)
    assert list(team.members.all()) == [member]


def test_a_token_is_shown_once_and_stored_as_a_digest(login_as, team, member):
    secret = get_secret(login_as(member).post(reverse("teams:new_token", args=[team.slug]), {"name": "CI"}))
    token = Token.authenticate(secret)
    assert (token.team, token.user) == (team, member)
    assert secret not in str(Token.objects.values()) + login_as(member).get(team.get_absolute_url()).text
    assert Token.authenticate(token.digest) is None


@pytest.mark.parametrize("end", ["revoked", "left", "closed"])
def test_a_token_ends_with_its_membership(login_as, team, owner, member, end):
    token = Token(membership=member.memberships.get(), name="CI")
    secret = token.store_secret()
    if end == "revoked":
        login_as(owner).post(reverse("teams:revoke_token", args=[team.slug, token.pk]))
    elif end == "left":
        token.membership.end()
    else:
        member.is_active = False
        member.save()
    assert Token.authenticate(secret) is None


def test_strangers_see_no_members_or_tokens(client, team, member):
    Token(membership=member.memberships.get(), name="Nightly build").store_secret()
    page = client.get(team.get_absolute_url()).text
    assert "Nightly build" not in page
    assert "Members" not in page
