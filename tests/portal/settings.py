"""The portal's settings in a throwaway home, whatever the shell has set."""

import os
import re
import tempfile

_home = tempfile.TemporaryDirectory(prefix="newsarena-tests-")
for _name in [*os.environ]:
    if re.match("DATABASE_URL|REDIS_URL|NEWSARENA_(?!REAL_LOGS|VM_)", _name):
        del os.environ[_name]
os.environ |= {
    "NEWSARENA_HOME": _home.name,
    "NEWSARENA_LISTENS_ON": "127.0.0.1",
    "DATABASE_URL": os.environ.get("TEST_DATABASE_URL", ""),
}

from portal.settings import *  # noqa: E402, F403
from portal.settings import DATABASES  # noqa: E402

del os.environ["NEWSARENA_LISTENS_ON"], os.environ["DATABASE_URL"]

# The database is a file, since threads that share an in-memory one do not wait for locks.
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": f"{_home.name}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += ";PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
