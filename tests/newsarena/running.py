import subprocess
import sys

NEWSARENA = [sys.executable, "-m", "newsarena"]


def run_command(*arguments, cwd=None, python=()):
    """The finished process of a command, as a user would run it."""
    command = [sys.executable, *python, *NEWSARENA[1:], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)
