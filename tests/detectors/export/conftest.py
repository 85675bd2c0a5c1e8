import pytest
from export_bench import ROUND_TRIP
from workshop import run_here, save

from sceneproof.pipeline.verb_jobs import Export, ExportCheckJob


@pytest.fixture
def export(tmp_path):
    def run(kind="glb", allow_scripts=False, **options):
        path = save(tmp_path / "scene.blend")
        export = Export(kind, options)
        report = run_here(ExportCheckJob, path, export=export, only=ROUND_TRIP, allow_scripts=allow_scripts)
        assert report.status != "error", (report.error, report.checks)
        return report

    return run
