import polars as pl
import pytest
from django.urls import reverse

from portal.campaigns.models import Campaign
from portal.errors import ForbiddenError
from portal.services import admission
from portal.services.submissions import submit_agent
from portal.teams.models import Invitation, Team
from tests.portal.factories import get_initial_form_data, make_campaign


@pytest.fixture
def restricted(dataset):
    return make_campaign(dataset, rounds=1, open_to_all=False, terms="Research only.", practice_download=True)


def test_a_team_accepts_the_terms_and_is_admitted_before_it_submits(
    login_as, restricted, agent, owner, admin
):
    client, url = login_as(owner), reverse("campaigns:submit", args=[restricted.slug])
    assert "Research only." in client.post(url, {"team": agent.team_id}).text
    with pytest.raises(ForbiddenError, match="accept its terms"):
        submit_agent(restricted, agent, owner)
    client.post(url, {"team": agent.team_id, "accept": "on"})
    entry = restricted.entries.get()
    assert (entry.accepted_by, entry.accepted_terms) == (owner, "Research only.")
    assert "waiting for an admin" in client.post(url, {"agent": agent.pk}).text
    login_as(admin).post(reverse("campaigns:decide", args=[entry.pk]), {"admit": ""})
    assert (
        client.post(url, {"agent": agent.pk}).url
        == restricted.submissions.get().runs.get().get_absolute_url()
    )


def test_an_open_campaigns_terms_must_still_be_accepted(dataset, agent, owner):
    campaign = make_campaign(dataset, terms="Research only.")
    with pytest.raises(ForbiddenError, match="accept its terms"):
        submit_agent(campaign, agent, owner)
    assert admission.enter_campaign(campaign, agent.team, owner).admitted


def test_one_person_competes_for_one_team_even_after_leaving_it(campaign, team, member):
    admission.enter_campaign(campaign, team, member)
    member.memberships.get().end()
    with pytest.raises(ForbiddenError, match="member already competes for Our team"):
        admission.enter_campaign(campaign, Team.create_with_owner("Second team", member), member)
    assert campaign.entries.count() == 1


def test_an_invitation_cannot_put_a_person_in_two_teams(campaign, team, owner, other_team, rival):
    admission.enter_campaign(campaign, team, owner)
    admission.enter_campaign(campaign, other_team, rival)
    invitation = Invitation(sender=owner.memberships.get())
    invitation.store_secret()
    with pytest.raises(ForbiddenError, match="rival already competes for Other team"):
        admission.accept_invitation(invitation, rival)
    assert list(team.members.all()) == [owner]


def test_the_members_of_a_declined_team_are_free(restricted, team, member):
    declined = admission.enter_campaign(restricted, team, member)
    admission.review_entry(declined, admit=False)
    admission.enter_campaign(restricted, Team.create_with_owner("Second team", member), member)
    with pytest.raises(ForbiddenError, match="already competes"):
        admission.review_entry(declined, admit=True)


def test_admitted_teams_download_practice_alone_with_hashed_users(login_as, restricted, team, owner):
    url = reverse("campaigns:download", args=[restricted.slug])
    entry = admission.enter_campaign(restricted, team, owner)
    assert login_as(owner).get(url).status_code == 404
    admission.review_entry(entry, admit=True)
    rows = pl.read_parquet(b"".join(login_as(owner).get(url).streaming_content))
    assert rows["time"].max() <= restricted.splits.get(number=1).dataset.info["start"]
    assert set(rows["user"]) & set(restricted.dataset.open().scan().collect()["user"]) == {0}


def test_practice_is_not_given_out_unless_the_admin_says_so(login_as, campaign, team, owner):
    admission.enter_campaign(campaign, team, owner)
    assert login_as(owner).get(reverse("campaigns:download", args=[campaign.slug])).status_code == 404


@pytest.mark.parametrize(("old_terms", "new_terms"), [("Old.", "New."), ("", "New."), ("Old.", "")])
def test_terms_that_changed_after_rendering_must_be_accepted_again(
    login_as, dataset, team, owner, old_terms, new_terms
):
    campaign = make_campaign(dataset, open_to_all=False, terms=old_terms)
    client, url = login_as(owner), reverse("campaigns:submit", args=[campaign.slug])
    data = get_initial_form_data(client.get(url)) | {"accept": "on"}
    Campaign.objects.update(terms=new_terms)
    page = client.post(url, data)
    assert "the terms changed" in page.text
    assert new_terms in page.text
    assert " checked" not in page.text
    assert not campaign.entries.exists()
    client.post(url, get_initial_form_data(page) | {"accept": "on"})
    assert campaign.entries.get().accepted_terms == new_terms


def test_an_entry_form_records_nothing_once_the_campaign_needs_no_entering(login_as, dataset, team, owner):
    campaign = make_campaign(dataset, terms="Old.")
    client, url = login_as(owner), reverse("campaigns:submit", args=[campaign.slug])
    data = get_initial_form_data(client.get(url)) | {"accept": "on"}
    Campaign.objects.update(terms="")
    assert client.post(url, data).url == url
    assert not campaign.entries.exists()
