"""What an installed wheel has. benchmarks/installs.py installs one and runs it."""

import subprocess
from importlib.metadata import PathDistribution
from zipfile import Path as ZipPath
from zipfile import ZipFile

import pytest

from geoloc_site.home import PROJECT_ROOT


def test_the_wheel_has_every_file_of_the_product_and_no_tools_for_tests(tmp_path):
    builder = pytest.importorskip("hatchling.builders.wheel").WheelBuilder(str(PROJECT_ROOT))
    (built,) = builder.build(directory=str(tmp_path), versions=["standard"])
    wheel = ZipFile(built)
    folders = ["geoloc_site", "gisdata", "locator", "static", "templates"]
    tracked = subprocess.check_output(["git", "ls-files", *folders], cwd=PROJECT_ROOT, text=True)
    expected = {
        f"geoloc_site/{name}" if name.startswith(("static/", "templates/")) else name
        for name in tracked.splitlines()
    }
    assert "locator/vision/weights/head.safetensors" in expected
    assert expected <= set(wheel.namelist())

    (metadata,) = (one for one in ZipPath(wheel).iterdir() if one.name.endswith(".dist-info"))
    distribution = PathDistribution(metadata)
    assert distribution.entry_points["geoloc"].value == "geoloc_site.__main__:main"
    needs = " ".join(distribution.requires)
    assert "torch" in needs
    assert "pytest" not in needs
