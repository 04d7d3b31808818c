import subprocess
import sys

import pytest
from django.core.management import call_command

from tests.support.servers import database_url, environment, xaistudy
from tests.support.studies import EVERYTHING

EVERY_PAGE = """
import sys
from xaistudy.wsgi import application
from django.contrib.auth.models import User
from study.console.views import TABS
from study.models import Study
from study.robot import Robot

robot = Robot(f"/join/{Study.objects.get().token}/")
while robot.step:
    robot.send(consent="yes", **{name: values[0] for name, values in robot.choices.items()})
assert "Thank you" in robot.html
assert robot.client.get(robot.link + "1/explanation.jpg").status_code == 200
robot.client.force_login(User.objects.create(username="ada"))
for tab in [*list(TABS)[1:], "files/preregistration.html", "files/recruitment.csv", "report/ratings.csv", ""]:
    assert robot.client.get("/console/studies/toy/" + tab, follow=True).status_code == 200, tab
print(*{name.partition(".")[0] for name in sys.modules})
"""


@pytest.mark.django_db(transaction=True)
def test_the_web_process_imports_neither_torch_nor_the_scientific_stack(make_study, home):
    make_study(head=EVERYTHING)
    env = environment(home, database_url())
    imported = set(subprocess.check_output([sys.executable, "-c", EVERY_PAGE], env=env, text=True).split())
    assert "django" in imported
    assert not imported & {"torch", "transformers", "numpy", "pandas", "scipy", "sklearn", "matplotlib", "PIL"}


@pytest.mark.django_db
def test_the_migrations_are_up_to_date():
    call_command("makemigrations", "--check", "--dry-run", skip_checks=True)  # exits if they are not


def test_an_https_address_is_all_that_the_deployment_check_needs(home):
    env = environment(home, XAISTUDY_URL="https://study.example.org")
    assert "no issues" in xaistudy(env, "check", "--deploy", "--fail-level=WARNING")
