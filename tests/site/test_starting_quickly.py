"""What keeps commands and first requests quick, checked without a clock."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
from django.core.management import get_commands

from geoloc_site.command_list import command_list
from geoloc_site.home import PROJECT_ROOT
from locator import warming


def test_help_describes_each_command_of_geoloc_and_none_of_djangos():
    listed = {line.split()[0] for line in command_list().splitlines() if line.startswith("  ")}
    own = ("geoloc_site", "gisdata", "locator")
    assert listed == {name for name, app in get_commands().items() if app.startswith(own)}


def test_the_web_server_and_the_help_of_locate_load_neither_torch_nor_pandas():
    script = (
        "import sys, geoloc_site.wsgi, locator.analysis.evidence;"
        "import locator.management.commands.locate;"
        "print(*{'torch', 'pandas'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=PROJECT_ROOT) == b"\n"


@pytest.mark.parametrize(
    ("queue", "tasks"),
    [("detection", ["warm_detector"]), ("celery", ["warm_ranking"]), ("maps", [])],
)
def test_each_process_of_a_worker_is_sent_its_own_warm_up(monkeypatch, queue, tasks):
    sent = []
    monkeypatch.delenv("GEOLOC_WARM_UP")
    for name in ("warm_detector", "warm_ranking"):
        task = getattr(warming, name)
        monkeypatch.setattr(task, "apply_async", lambda name=name, **_: sent.append(name))
    app = SimpleNamespace(amqp=SimpleNamespace(queues=SimpleNamespace(consume_from=[queue])))
    warming._send_warm_ups(SimpleNamespace(app=app, controller=SimpleNamespace(concurrency=2)))
    assert sent == 2 * tasks
