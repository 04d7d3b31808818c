import os
import shutil

import pytest


def require(program):
    """The path of a program that a test needs. CI installs them all, so there a missing one is a failure."""
    return shutil.which(program) or lacking(program)


def lacking(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")
