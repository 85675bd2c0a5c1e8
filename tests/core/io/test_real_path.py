import os
import sys

import pytest

from sceneproof.core.io.project import is_inside, real_path


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps links for administrators")
def test_links_are_followed_on_a_drive_that_cannot_name_its_files(tmp_path, monkeypatch):
    def refuse(path):
        raise OSError("The volume does not contain a recognized file system")

    home = real_path(tmp_path)
    (home / "project" / "maps").mkdir(parents=True)
    (home / "project" / "in").symlink_to("maps")
    (home / "project" / "out").symlink_to("../private")
    monkeypatch.setattr(os.path, "realpath", refuse)
    assert real_path(home / "project" / "in" / "oak.png") == home / "project" / "maps" / "oak.png"
    assert not is_inside(home / "project" / "out" / "secret.png", home / "project")
