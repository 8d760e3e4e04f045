from django import forms

from portal.teams.models import Team, Token


class TeamForm(forms.ModelForm[Team]):
    class Meta:
        model = Team
        fields = ["name"]
        help_texts = {"name": "Shown on leaderboards."}


class TokenForm(forms.ModelForm[Token]):
    class Meta:
        model = Token
        fields = ["name"]
