"""A real Dask scheduler and two workers on loopback. Their report is the local one, even if one dies."""

import json
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import bpy
import pytest
from workshop import (
    AGAINST_BASELINE,
    add,
    approve,
    named,
    new_file,
    open_file,
    run_here,
    save,
    scatter,
    shader,
)

from sceneproof.cli.entry import main
from sceneproof.core.findings import Report
from sceneproof.pipeline.batch import idle_children
from sceneproof.pipeline.batch.cluster_tasks import ClusterJob, plan_or_whole
from sceneproof.pipeline.process.job import Source
from sceneproof.pipeline.process.supervisor import in_report_order
from sceneproof.pipeline.verb_jobs import ValidateJob
from sceneproof.reports import json_report

distributed = pytest.importorskip("distributed")
CHECKS = (*AGAINST_BASELINE, "scene.z_fighting")
ONLY = ("--only", ",".join(CHECKS))
PROPS = 4


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.25)
    return value


@pytest.fixture
def farm(tmp_path, monkeypatch):
    """A client, and the process of each worker by its name."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("sceneproof.pipeline.batch.cluster.MIN_SWEEPS", 2)
    monkeypatch.setattr("sceneproof.pipeline.batch.cluster._PARTS_A_THREAD", 1)
    (tmp_path / "farm").mkdir()
    card = tmp_path / "farm" / "scheduler.json"
    with ExitStack() as undo:

        def start(*arguments):
            local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
            command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", card]
            process = undo.enter_context(subprocess.Popen(command, cwd=card.parent))
            undo.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = {name: start("worker", "--no-nanny", "--nthreads", "1", "--name", name) for name in "ab"}
        client = undo.enter_context(distributed.Client(scheduler_file=str(card), timeout=120))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def build_level(path):
    new_file()
    for index in range(PROPS):
        add("cylinder", f"Prop{index}", vertices=3 + index, location=(4 * index, 0, 0))
    for name, y in (("Copy", 4), ("Twin", 8)):
        copy = named("Prop3").copy()
        copy.name, copy.location.y = name, y
        bpy.context.scene.collection.objects.link(copy)
    source = add("cone", "Tree", location=(0, -5, 0))
    for index in range(2):
        scatter(add("plane", f"Wood{index}", size=4 + index, location=(9 * index, -14, 0)), source)
    return save(path)


def damage(path):
    open_file(path)
    named("Prop3").data.vertices[0].co *= 2
    shader(named("Prop0")).inputs["Base Color"].default_value = (0, 0, 1, 1)
    named("Tree").data.vertices[0].co *= 2
    bpy.data.objects.remove(named("Twin"))
    named("Prop1").name = "Renamed"
    named("Prop2").location.z = 3
    save(path)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_tasks_of_one_run_share_a_blender_that_ends_after_them(tmp_path, monkeypatch):
    monkeypatch.setattr(idle_children, "IDLE_SECONDS", 600)
    new_file()
    add("cube")
    job = ValidateJob((Source(save(tmp_path / "a.blend")),), only=("mesh.non_finite",))
    for _ in range(2):
        assert plan_or_whole(ClusterJob(job, tmp_path, "run", ""), 4, 8).report.status == "passed"
    child = idle_children.take("run")
    assert child.jobs_given == 2
    monkeypatch.setattr(idle_children, "IDLE_SECONDS", 0)
    idle_children.leave("run", child)
    wait_for(lambda: not child.folder.exists())
    assert child.exit_code is not None and idle_children.take("run") is None


def test_a_split_scene_gives_the_local_result_though_a_worker_dies(farm, tmp_path, monkeypatch):
    client, workers = farm
    cluster = ("--scheduler", client.scheduler.address)
    monkeypatch.chdir(tmp_path)
    level = build_level(tmp_path / "level.blend")
    approve(level, baseline=tmp_path / "local", only=CHECKS)
    new_file()
    add("cube")
    approve(save(tmp_path / "farm" / "small.blend"), baseline=tmp_path / "small", only=CHECKS)
    with distributed.get_task_stream(client) as stream:
        assert main(["approve", "level.blend", "farm/small.blend", *ONLY, *cluster]) == 0
    tasks = Counter(task["key"].partition("-")[0] for task in stream.data)
    assert tasks == {"plan_or_whole": 2, "approve_part": 2, "approve_rest": 1}
    assert contents(tmp_path / "farm" / "small.blend.sceneproof") == contents(tmp_path / "small")
    assert contents(tmp_path / "level.blend.sceneproof") == contents(tmp_path / "local")

    damage(level)
    with ThreadPoolExecutor() as pool:
        flags = (*ONLY, *cluster, "--no-cache", "--json", "farm.json")
        exit_code = pool.submit(main, ["validate", "*.blend", *flags])
        (address, *_) = wait_for(
            lambda: [at for at, keys in client.processing().items() if "validate_part" in str(keys)]
        )
        workers[client.scheduler_info()["workers"][address]["name"]].kill()
        assert exit_code.result(600) == 1
    file = run_here(ValidateJob, Path("level.blend"), only=CHECKS, use_cache=False)
    local = Report((replace(file, findings=in_report_order(file.findings)),))
    assert json.loads(Path("farm.json").read_bytes()) == json.loads(json_report.render(local))
    found = {(finding.check, frozenset({finding.object, *finding.related})) for finding in local.findings}
    assert {("shape.changed", frozenset({"Copy", "Prop3"})), ("color.changed", frozenset({"Prop0"}))} < found
