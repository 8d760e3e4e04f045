from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from portal.services.backup import write_backup


class Command(BaseCommand):
    help = "Write the database, the datasets and the secret key to one zip file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> str:
        write_backup(file)
        return f"Wrote {file}. It holds the portal's secrets, so keep it private."
