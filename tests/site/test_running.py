"""./run as a user runs it, in a GEOLOC_HOME of its own."""

import os
import re
import signal
import socket
import subprocess
import sys

import psycopg
import pytest
import requests

from geoloc_site.home import PROJECT_ROOT, Home
from geoloc_site.services import answers, wait_until

RUN = PROJECT_ROOT / "run"


def run(home, *arguments, **environment):
    environment |= {"GEOLOC_HOME": str(home)}
    return subprocess.run(
        [RUN, *arguments], env=os.environ | environment, capture_output=True, text=True
    )


def drop_connections(home):
    """As a restart of the database does to those that the web server keeps."""
    others = "backend_type = 'client backend' AND pid <> pg_backend_pid()"
    with psycopg.connect(host=home.sockets / "postgres", user="geoloc") as session:
        sql = f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}"
        return session.execute(sql).rowcount


def test_it_starts_signs_in_once_and_stops_with_ctrl_c(tmp_path):
    home = Home(tmp_path / "a long name with spaces, so long that no socket fits beneath it")
    environment = os.environ | {"GEOLOC_HOME": str(home.root)}
    command = [RUN, "--port", "0", "--no-demo"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as site:
        try:
            url, link = (re.search(r"http\S+", site.stdout.readline())[0] for _ in range(2))
            assert requests.get(link).url == url
            assert "sign-in" in requests.get(link).url
            wait_until(lambda: requests.get(url + "health").ok, "It never became healthy.")
            visitor = requests.Session()  # which stays with one process of the web server
            assert visitor.get(url + "health").ok
            assert drop_connections(home) > 0
            assert visitor.get(url + "health").json()["database"]
            assert requests.get(url + "static/css/base.css").ok
            assert "URLconf" not in requests.get(url + "nowhere").text
            assert url in run(home.root, "manage", "sign_in_link").stdout
            assert "already runs" in run(home.root, "--port", "0").stderr
        finally:
            site.send_signal(signal.SIGINT)
    assert site.returncode == 0
    assert not answers(home.sockets / "redis")
    assert not answers(home.sockets / "postgres" / ".s.PGSQL.5432")
    with pytest.raises(requests.ConnectionError):
        requests.get(url)


def test_a_taken_port_gets_one_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run(tmp_path, "--port", str(port))
    assert done.returncode == 1
    assert re.fullmatch(f"Port {port} is taken.*--port N.\n", done.stderr)


def test_health_names_what_is_down(client, db):
    reply = client.get("/health")
    assert reply.status_code == 503
    assert [part for part, is_up in reply.json().items() if not is_up] == ["workers"]


def test_the_production_settings_pass_djangos_checks():
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level=WARNING"]
    environment = os.environ | {
        "GEOLOC_URL": "https://geoloc.example.org",
        "DJANGO_ALLOW_ASYNC_UNSAFE": "",
    }
    subprocess.run(command, env=environment, cwd=PROJECT_ROOT, check=True)
