"""The `xaistudy` command: Django's management commands, with a help page that lists ours."""

import os
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

SECTIONS = {"study": "Studies", "explainer": "Explanations", "analysis": "Reports", "xaistudy": "Serving"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "xaistudy.settings"
    arguments = sys.argv[1:]
    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    if arguments == ["--version"]:
        print(version("xaistudy"))
    elif arguments in ([], ["-h"], ["--help"], ["help"]):
        print(overview())
    else:
        execute_from_command_line(["xaistudy", *arguments])


def overview() -> str:
    lines = ["usage: xaistudy COMMAND [options]", "", "Human evaluation of visual explanations. Try: xaistudy demo"]
    for app, title in SECTIONS.items():
        names = sorted(name for name, owner in get_commands().items() if owner == app)
        lines += ["", title, *(f"  {name:24}{load_command_class(app, name).help}" for name in names)]
    return "\n".join([*lines, "", "`xaistudy COMMAND --help` lists a command's options."])
