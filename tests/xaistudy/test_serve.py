"""The real server, in processes of its own."""

import asyncio
import re
import resource
import signal
import socket
import sys
import time
from http.client import HTTPConnection

import pytest
from django.core.management import CommandError
from django.db import connection

from study.models import Rating
from tests.support.crowd import Person
from tests.support.servers import free_port, status_of, wait_until
from tests.support.studies import invited
from xaistudy.storage.blobs import stored_path
from xaistudy.storage.data_directory import open_store


def get(server, path, **headers):
    client = HTTPConnection("127.0.0.1", server.port)
    client.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    response = client.getresponse()
    response.text = response.read().decode()
    client.close()
    return response


def test_behind_https_it_serves_hardened_pages_logs_no_link_and_dies_with_its_parent(make_study, serve, home):
    study = make_study()
    participant = invited(study).reach_trials().participant
    server = serve(XAISTUDY_URL="https://study.example.org")
    assert len(server.pids()) >= 3

    page = get(server, participant.path, Host="study.example.org")
    assert page.status == 200
    assert page.getheader("Content-Security-Policy").startswith("default-src 'self';")
    assert page.getheader("Referrer-Policy") == "strict-origin"
    assert "max-age" in page.getheader("Strict-Transport-Security")
    assert "no-store" in page.getheader("Cache-Control")
    assert [status_of(server.port, path) for path in re.findall(r'"(/static/[^"]+)"', page.text)] == [200] * 4
    assert "Secure" in get(server, "/console/login/").getheader("Set-Cookie")
    assert get(server, "/", X_Forwarded_Proto="http").getheader("Location") == "https://study.example.org/"
    assert (get(server, "/health/").text, get(server, participant.path, Host="elsewhere.test").status) == ("ok\n", 400)

    stored_path(participant.trials.first().stimuli.get().explanation.overlay).unlink()
    failure = get(server, f"{participant.path}1/explanation.jpg")
    assert (failure.status, "Traceback" in failure.text) == (503, False)
    assert "/p/[token]/1/explanation.jpg" in server.log
    assert participant.token not in server.log
    assert [(path.stat().st_mode & 0o077) for path in (home, home / "secret_key")] == [0, 0]

    server.process.kill()
    wait_until(lambda: not status_of(server.port, "/health/"), 20)


@pytest.mark.django_db
def test_a_port_that_is_taken_is_refused(run):
    open_store(create=True)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(CommandError, match="choose another"):
        run("serve", "--port", taken.getsockname()[1])


@pytest.mark.django_db
def test_a_database_without_a_study_is_not_served(run):
    open_store(create=True)
    with pytest.raises(CommandError, match="holds no study"):
        run("serve", "--port", free_port())


@pytest.mark.slow
def test_a_burst_of_signals_stops_it(make_study, serve):
    make_study()
    for _ in range(6):
        process, end = serve(workers=1).process, time.monotonic() + 0.3
        while time.monotonic() < end:
            process.terminate()
        assert process.wait(30) in (0, -signal.SIGTERM)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_when_nothing_can_be_written_the_participant_is_told_and_can_send_the_answer_again(make_study, serve):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL does its own writing")
    path = invited(make_study(head='[wording]\nnot_saved_title = "Nicht gespeichert"')).reach_trials().participant.path
    server = serve(workers=1)

    def limit_files(size):
        for pid in server.pids():
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    async def take_part():
        person = Person(server.port, path)
        await person.go()
        limit_files(0)
        reply = await person.connection.request(path, person.hidden | dict.fromkeys(person.choices, 4))
        person.html = reply.body.decode()
        assert (reply.status, "Nicht gespeichert" in person.html) == (503, True)
        limit_files(resource.RLIM_INFINITY)
        await person.go({})
        return person.step

    assert asyncio.run(take_part()) == "trial-2"
    assert list(Rating.objects.values_list("score", flat=True)) == [4, 4, 4]
