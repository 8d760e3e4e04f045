import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

pytestmark = pytest.mark.django_db
PASSWORD = "a long passphrase"


def sign_up(name):
    data = {"username": name, "password1": PASSWORD, "password2": PASSWORD}
    return Client().post(reverse("account_signup"), data, follow=True)


def sign_in(name, password):
    return Client().post(reverse("account_login"), {"login": name, "password": password})


def test_signing_up_needs_no_mail_and_leads_to_making_a_team(mailoutbox):
    assert "Create team" in sign_up("newcomer").text
    assert not User.objects.get().is_staff
    assert not mailoutbox
    assert sign_in("newcomer", PASSWORD).status_code == 302


def test_signing_up_is_rate_limited():
    assert [sign_up(f"newcomer{n}").status_code for n in range(11)] == [200] * 10 + [429]


def test_guessing_passwords_locks_even_the_right_one_out():
    sign_up("newcomer")
    for _ in range(5):
        sign_in("newcomer", "a wrong guess")
    assert "Too many failed" in sign_in("newcomer", PASSWORD).text


def test_a_password_can_be_changed():
    client = sign_up("newcomer").client
    new = {"oldpassword": PASSWORD, "password1": "another passphrase", "password2": "another passphrase"}
    assert client.post(reverse("account_change_password"), new, follow=True).status_code == 200
    assert sign_in("newcomer", "another passphrase").status_code == 302
