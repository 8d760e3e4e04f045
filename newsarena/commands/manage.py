"""Run one of Django's commands, such as `demo`, `changepassword` or `backup`."""

from typing import Annotated

import typer

import portal

OPTIONS = {"add_help_option": False, "context_settings": {"ignore_unknown_options": True}}


def command(arguments: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    portal.setup()
    from django.core.management import execute_from_command_line

    execute_from_command_line(["newsarena manage", *(arguments or [])])
