"""The rating server, as a process of its own."""

import asyncio
import contextlib
import http.client
import sqlite3
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import pytest
import uvicorn
from crowd_server import Server, new_study, tune

from sceneproof.authoring.tuning.server.access_control import RateLimit
from sceneproof.capture.engines import three_js

GOOD = {"candidate": 1, "rating": 3, "medium": "desktop"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return new_study(tmp_path_factory.mktemp("study"), "--swimmer", "--optimiser", "genetic")


@pytest.fixture(scope="module")
def server(study):
    with Server(study) as running:
        yield running


def stored(study, columns="*", table="ratings"):
    with contextlib.closing(sqlite3.connect(study / "ratings.sqlite")) as database:
        return database.execute(f"SELECT {columns} FROM {table}").fetchall()


def test_the_interface(server, study):
    assert server.link == f"http://127.0.0.1:{server.port}/"
    status, described = server.ask("/api/study")
    assert status == 200 and len(described["parameters"]) == 33
    assert described["parameters"][0] == {"name": "barrel_roll_chance", "min": 100, "max": 1500}
    candidate = server.candidate("vr")
    assert list(candidate["values"]) == [parameter["name"] for parameter in described["parameters"]]
    status, swims = server.ask(f"/api/previews/{candidate['id']}")
    assert status == 200 and np.isfinite(np.frombuffer(swims, "<f4").reshape(3, -1, 47)).all()
    for _ in range(2):
        assert server.rate(candidate["id"], 4.0, "vr", Idempotency_Key="once")[0] == 200
    assert stored(study, "medium, candidate, rating") == [("vr", candidate["id"], 4)]
    assert {server.ask("/api/study")[0] for _ in range(150)} == {200}


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "cause"),
    [
        *(
            ("ratings", GOOD | {"rating": r}, {}, 400, "'rating'")
            for r in (6, -1, 2.5, "3", True, None, [], np.nan)
        ),
        *(("ratings", GOOD | {"candidate": c}, {}, 400, "'candidate'") for c in ("1", True, {})),
        ("ratings", GOOD | {"candidate": 10**30}, {}, 404, "no candidate"),
        ("ratings", GOOD | {"medium": ["vr"]}, {}, 400, "desktop or vr"),
        ("ratings", {"candidate": 1, "medium": "vr"}, {}, 400, "'rating' is missing"),
        ("ratings", [GOOD], {}, 400, "JSON object"),
        *(("ratings", body, {}, 400, "not valid JSON") for body in (b"", b"\xff{", b"[" * 2000)),
        ("ratings", GOOD | {"note": "x" * 20_000}, {}, 413, "larger than"),
        ("ratings", GOOD, {"Origin": "null"}, 403, "another site"),
        ("ratings", None, {}, 405, "Method"),
        *(("picks", GOOD | {"shown": s}, {}, 400, "'shown'") for s in ([1], [1, 1], [1, [2]], "12", None)),
        ("picks", GOOD | {"shown": [2, 3]}, {}, 400, "one of those shown"),
        ("picks", GOOD | {"shown": [1, 2]}, {}, 404, "genetic"),
        ("undo", {"key": None, "medium": "vr"}, {}, 400, "'key'"),
        ("renders/1", None, {}, 404, "no renders"),
        ("candidate?unlike=one", None, {}, 400, "'unlike'"),
        ("candidate?medium=tv", None, {}, 400, "desktop or vr"),
        ("study", None, {"Host": "study.invalid"}, 403, "--share"),
        ("previews/9999", None, {}, 404, "no such candidate"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_gets_its_cause(server, study, path, body, headers, status, cause):
    before = stored(study)
    answer = server.ask(f"/api/{path}", body, **headers)
    assert answer[0] == status and cause in answer[1]["error"]
    assert stored(study) == before


def test_only_the_pages_own_files_are_served_and_a_study_only_once(server, study, capsys):
    assert server.ask("/page/main.js")[0] == 200
    assert server.ask("/page/../web.py")[0] == server.ask("/page/three/../../ratings.sqlite")[0] == 404
    assert tune("serve", study, "--port", 0) == 2
    assert "being served already" in capsys.readouterr().err


def test_without_three_js_it_says_how_to_get_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(three_js, "BUNDLED", tmp_path / "absent")
    pages = []

    def serve_one_page(server, sockets):
        async def send(message):
            pages.append(message.get("body", b""))

        request = {"type": "http", "method": "GET", "path": "/", "headers": [], "query_string": b""}
        asyncio.run(server.config.app(request, None, send))

    monkeypatch.setattr(uvicorn.Server, "run", serve_one_page)
    study = new_study(tmp_path / "study", "--swimmer", "--optimiser", "genetic")
    assert tune("serve", study, "--port", 0) == 0
    assert f'npm install --prefix "{study}" three@' in capsys.readouterr().err
    assert b"npm install" in b"".join(pages)


def test_sharing_needs_the_token_and_limits_the_rate(tmp_path):
    study = new_study(tmp_path / "study", "--swimmer", "--optimiser", "genetic")
    with Server(study, "--share", "127.0.0.1", "--rate-limit", 10) as server:
        query = urlsplit(server.link).query
        token = query.removeprefix("token=")
        assert len(token) > 20 and (study / "token").read_text() == token
        for path, body in (("/", None), ("/api/candidate?token=%C3%A9", None), ("/api/ratings", GOOD)):
            status, answer = server.ask(path, body)
            assert status == 401 and "token" in str(answer)
        assert server.ask(f"/?{query}")[0] == server.rate(1, 5, Authorization=f"Bearer {token}")[0] == 200
        answers = [server.ask(f"/api/study?{query}") for _ in range(30)]
        assert (429, {"error": "too many requests: the limit is 10 a minute"}) in answers


def test_the_limit_is_for_each_client_and_wears_off():
    now = [0.0]
    limit = RateLimit(60, lambda: now[0])
    assert [limit.wait("first") for _ in range(11)] == [0] * 10 + [1]
    assert limit.wait("second") == 0
    now[0] = 1
    assert [limit.wait("first"), limit.wait("first")] == [0, 1]


def test_50_raters_lose_nothing_across_generations_and_a_killed_server(tmp_path):
    study = new_study(tmp_path / "study", "--swimmer", "--optimiser", "genetic")
    servers, acknowledged, enough = [Server(study)], [], threading.Event()
    deadline = time.monotonic() + 240

    def persist(request):
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError, http.client.HTTPException):
                return request(servers[-1])
            time.sleep(0.3)
        raise TimeoutError

    def rater(number):
        for turn in range(7):
            candidate, key = persist(Server.candidate)["id"], f"{number} {turn}"
            answer = persist(lambda server: server.rate(candidate, turn % 6, Idempotency_Key=key))  # noqa: B023
            assert answer[0] == 200, answer
            acknowledged.append((key, candidate, turn % 6))
            if len(acknowledged) >= 130:
                enough.set()

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(50) as pool:
        stack.enter_context(servers[0])
        raters = [pool.submit(rater, number) for number in range(50)]
        assert enough.wait(120)
        servers[0].kill()
        so_far = set(acknowledged)
        assert len(so_far) < 350 and so_far <= set(stored(study, "key, candidate, rating"))
        servers.append(stack.enter_context(Server(study)))
        for each in raters:
            each.result()
    assert (
        sorted(stored(study, "key, candidate, rating")) == sorted(acknowledged) and len(acknowledged) == 350
    )
    assert Counter(stored(study, "medium, generation", "members")) == {
        ("vr", 0): 100,
        **{("desktop", generation): 100 for generation in range(4)},
    }
