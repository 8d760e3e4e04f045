#!/usr/bin/env python
"""Django's commands, as in any Django project. `newsarena manage` is the same."""

import sys

from newsarena.commands.manage import command

if __name__ == "__main__":
    command(sys.argv[1:])
