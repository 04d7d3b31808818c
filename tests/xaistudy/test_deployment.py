"""The manual's nginx block and systemd unit, with their paths and ports moved to a scratch folder and the loopback."""

import re
import shlex
import subprocess
import sys

import pytest

from study.lifecycle import invite
from study.models import Rating
from tests.support.manual import code_block
from tests.support.programs import require
from tests.support.servers import Process, database_url, environment, free_port, xaistudy

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def unit(home):
    text = code_block("docs/deployment.md", "[Service]")
    return text.replace("/var/lib/xaistudy", str(home)).replace("/opt/xaistudy/bin/", f"{sys.executable} -m ")


def test_systemd_accepts_the_unit(unit, tmp_path):
    (tmp_path / "xaistudy.service").write_text(unit)
    command = [require("systemd-analyze"), "verify", tmp_path / "xaistudy.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def nginx(folder, http, https, upstream):
    subprocess.run(
        [
            require("openssl"),
            *shlex.split(
                "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout privkey.pem -out fullchain.pem"
            ),
        ],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    block = code_block("docs/deployment.md", "proxy_pass")
    for old, new in {
        "/etc/letsencrypt/live/study.example.org": folder,
        "127.0.0.1:8000": f"127.0.0.1:{upstream}",
        "listen 80;": f"listen 127.0.0.1:{http};",
        "listen 443": f"listen 127.0.0.1:{https}",
    }.items():
        block = block.replace(old, str(new))
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; error_log error.log; events {{}}"
        f"http {{ access_log access.log; {scratch} {block} }}"
    )
    return Process([require("nginx"), "-p", folder, "-e", "error.log", "-c", "nginx.conf"], http, "/health/")


def test_a_study_runs_behind_nginx_over_https_through_a_restart_and_no_log_holds_a_link(
    make_study, unit, browser, home, tmp_path
):
    participant = invite(make_study(head="demographics = {}"), 1)[0]
    password = re.search(r"Password: (\S+)", xaistudy(environment(home, database_url()), "add_researcher", "ada"))[1]
    http, https, port = free_port(), free_port(), free_port()
    unit = unit.replace("--port 8000", f"--port {port}").replace("study.example.org", f"127.0.0.1:{https}")
    variables = dict(re.findall(r"Environment=(\w+)=(.*)", unit))
    command = shlex.split(re.search("ExecStart=(.*)", unit)[1])
    page = browser.new_context(ignore_https_errors=True).new_page()
    referers = []
    page.on("request", lambda request: referers.append(request.headers.get("referer", "")))

    def press(name):
        with page.expect_navigation():
            page.get_by_role("button", name=name).click()

    with (
        Process(command, port, "/health/", env=environment(home, database_url(), **variables)) as server,
        nginx(tmp_path, http, https, port) as proxy,
    ):
        page.goto(f"http://127.0.0.1:{http}{participant.path}")
        assert page.url == f"https://127.0.0.1:{https}{participant.path}"
        press("I agree")
        press("Start")
        server.kill()
        page.keyboard.type("123\n")
        page.get_by_text("Your answer has not been saved yet").wait_for()
        with page.expect_navigation():
            server.start()
        assert list(Rating.objects.order_by("pk").values_list("score", flat=True)) == [1, 2, 3]

        page.goto(f"https://127.0.0.1:{https}/console/studies/toy/links/")
        page.get_by_label("Username").fill("ada")
        page.get_by_label("Password").fill(password)
        press("Log in")
        press("Make links")
        assert f"https://127.0.0.1:{https}{participant.path}" in page.inner_text("main")
        assert all(cookie["secure"] for cookie in page.context.cookies() if cookie["name"] != "messages")
        logs = [server.log, proxy.log, *(path.read_text() for path in tmp_path.glob("*.log"))]
    assert f"https://127.0.0.1:{https}/" in referers
    assert participant.token not in "".join(logs + referers)
