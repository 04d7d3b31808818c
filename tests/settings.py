"""The product's settings, kept away from any real data folder."""

import atexit
import os
import shutil
import tempfile

os.environ["XAISTUDY_HOME"] = tempfile.mkdtemp(prefix="xaistudy-tests-")
os.environ.pop("XAISTUDY_URL", None)
atexit.register(shutil.rmtree, os.environ["XAISTUDY_HOME"], ignore_errors=True)

from xaistudy.settings import *  # noqa: F403
from xaistudy.settings import DATABASES, XAISTUDY_HOME

if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    # A file, as in production: an in-memory database would hide every locking mistake.
    DATABASES["default"]["TEST"] = {"NAME": str(XAISTUDY_HOME / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA journal_mode=WAL"  # as open_store would

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
