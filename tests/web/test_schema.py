"""Schemathesis against the API, in this process, as an admin who has one of everything.

GEOLOC_FUZZ_EXAMPLES=100 gives the long form.
"""

import io
import os
from collections import Counter
from functools import partial
from itertools import product

import pytest
import schemathesis
from django.contrib.auth.models import User
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from rest_framework.throttling import ScopedRateThrottle
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from locator.analysis import tasks
from locator.analysis.models import Run
from locator.models import Case
from locator.tasks import run_job

EXAMPLES = int(os.environ.get("GEOLOC_FUZZ_EXAMPLES", "4"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
WORDS = "a building on the left and two trees"
# One body that is accepted, for each operation that needs one. Drawn fields are laid over it.
GOOD_BODIES = {
    "/api/cases/": {"description": WORDS},
    "/api/cases/{id}/": {"title": "Renamed", "shared_with": ["colleague"]},
    "/api/candidates/{id}/verdict/": {"decision": "confirmed"},
    "/api/searches/{id}/claims/": {"position": "60.17, 24.94"},
    "/api/sketches/": {"description": WORDS},
    "/api/people/": {"username": "newcomer"},
    "/api/people/{id}/": {"username": "renamed"},
    "/api/runs/": {"simulate": True},
}
# Generators seldom come up with these, which PostgreSQL or Python refuse.
AWKWARD = ["a\0", "\ud800", 10**400, ["a\0"], [10**400] * 4, {"\ud800": {}}]


@pytest.fixture
def real_paths(case, search, monkeypatch):
    """Gives the path parameters with which an operation reaches a real row."""
    User.objects.filter(pk=case.owner_id).update(is_superuser=True)
    monkeypatch.setattr(tasks.work_a_shift, "delay", lambda run_id: None)
    protocol = {"paper_protocol": True, "scenes": 10, "sightline_sample": 0}
    call_command("evaluate", simulate=True, stdout=io.StringIO(), **protocol)
    claim = search.claims.create(point=case.simulated_at)
    run_job("claim", str(claim.pk))
    case.verdicts.create(point=search.candidates.first().point, decision="confirmed")
    rows = {
        "candidates": search.candidates.first(),
        "cases": case,
        "claims": claim,
        "examples": Case.objects.examples().first(),
        "people": User.objects.create_user("colleague"),
        "photos": case.photos.get(),
        "runs": Run.objects.get(),
        "searches": search,
    }

    def real_paths(operation):
        kind, run = operation.path.split("/")[2], rows["runs"].pk
        values = {"run": run, "before": run, "number": 1, "rank": 1}
        values["id"] = rows[kind].pk if kind in rows else None
        values["form"] = "thumbnail" if kind == "photos" else "csv"
        values["name"] = "change.csv" if "compare" in operation.path else "areas.csv"
        return {one.name: str(values[one.name]) for one in operation.path_parameters}

    return real_paths


@pytest.fixture
def schema(case, api, monkeypatch):
    monkeypatch.setattr(ScopedRateThrottle, "allow_request", lambda *_: True)
    request_signals = (signals.request_started, signals.request_finished)
    for signal in request_signals:  # they would end the test's transaction
        signal.disconnect(close_old_connections)
    site, token = WSGIHandler(), {"HTTP_AUTHORIZATION": f"Token {case.owner.auth_token.key}"}
    loaded = schemathesis.openapi.from_wsgi(
        "/api/schema/", lambda environ, respond: site(environ | token, respond)
    )
    loaded.config.generation.update(with_security_parameters=False)
    yield loaded
    for signal in request_signals:
        signal.connect(close_old_connections)


def send(request):
    """Whatever it changes is undone, so each request meets the same rows."""
    with transaction.atomic():
        response = request.call()
        transaction.set_rollback(True)
    request.validate_response(response, checks=CHECKS)
    return response.status_code


def fields_of(operation):
    document = operation.schema.raw_schema
    body = document["paths"][operation.path][operation.method]["requestBody"]
    name = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    return document["components"]["schemas"][name]["properties"]


def send_drawn_requests(operation, path_parameters, good, statuses):
    examples = EXAMPLES if operation.body else EXAMPLES // 4 + 1

    @settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=HealthCheck)
    @given(st.one_of([operation.as_strategy(mode) for mode in GenerationMode]), st.randoms())
    def send_one(request, random):
        for name, real in path_parameters.items():
            if random.random() < 0.8:
                request.path_parameters[name] = real
        if isinstance(request.body, dict) and random.random() < 0.8:
            few = random.sample(sorted(request.body), min(2, len(request.body)))
            request.body = good | {name: request.body[name] for name in few}
        statuses[send(request)] += 1

    send_one()


def test_no_request_gets_a_500_or_an_answer_outside_the_schema(real_paths, schema, subtests):
    statuses = Counter()
    for operation in (found.ok() for found in schema.get_all_operations()):
        path_parameters, good = real_paths(operation), GOOD_BODIES.get(operation.path, {})
        request = partial(operation.Case, path_parameters=path_parameters)
        if operation.body:
            request = partial(request, body=good, media_type="application/json")
        with subtests.test(operation.label):
            assert send(request()) < 300
            send_drawn_requests(operation, path_parameters, good, statuses)
            for field, value in product(fields_of(operation) if operation.body else (), AWKWARD):
                statuses[send(request(body=good | {field: value}))] += 1
    print("Statuses:", dict(statuses))


def test_a_download_is_not_refused_for_accepting_only_its_own_type(api, search):
    reply = api.get(f"/api/searches/{search.pk}/export/csv/", HTTP_ACCEPT="text/csv")
    assert (reply.status_code, reply["Content-Type"]) == (200, "text/csv; charset=utf-8")


def test_a_post_without_its_last_slash_is_told_so_and_sent_on_as_a_post(api):
    told = api.post("/api/sketches")
    assert (told.status_code, told["Location"]) == (308, "/api/sketches/")
    assert "slash" in told.json()["detail"]
