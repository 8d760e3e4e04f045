from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from portal.services.backup import restore_backup


class Command(BaseCommand):
    help = "Fill an empty portal from a file that `backup` wrote, on SQLite or PostgreSQL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> str:
        restore_backup(file)
        return f"Restored {file}."
