"""Training and scoring through the command, on pictures whose pattern tells their place."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from locator.world.__main__ import main
from locator.world.configurations import CONFIGURATIONS, PAPER, SMALL
from locator.world.features import cache_features
from locator.world.photo_lists import read_photo_list
from locator.world.pictures import Pictures
from locator.world.training import MODEL_NAME, Trainer

PLACES = {"48.9,2.4": (1, 0), "-33.9,151.2": (0, 1), "40.7,-74": (1, 1)}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Four pictures of stripes for each place, and one file that is no picture."""
    folder, rows = tmp_path_factory.mktemp("photos"), ["file,lat,lon", "broken.jpg,48.9,2.4"]
    (folder / "broken.jpg").write_text("not a photo")
    y, x = np.mgrid[:48, :64]
    for place, (across, down) in PLACES.items():
        for period in range(6, 10):
            stripes = (across * x + down * y) % period < period / 2
            Image.fromarray(np.uint8(255 * stripes)).save(folder / f"{len(rows)}.png")
            rows.append(f"{len(rows)}.png,{place}")
    (folder / "list.csv").write_text("\n".join(rows))
    (folder / "run").mkdir()
    cache_features(read_photo_list(folder / "list.csv"), folder / "run")
    return folder / "list.csv"


@pytest.fixture
def new_folder(table, tmp_path):
    """With the features already in it."""
    return lambda name: shutil.copytree(table.parent / "run", tmp_path / name)


@pytest.fixture
def run(capsys):
    def run(*arguments):
        return main(list(map(str, arguments))) or json.loads(capsys.readouterr().out)

    return run


def test_a_checkpoint_alone_places_the_photos_it_learned(table, new_folder, run, tmp_path):
    trained = run("train", table, new_folder("run"), "--epochs", 25)
    assert (trained["scenes"], trained["cells"]) == ("model-labelled", [3] * 7)
    scores = run("evaluate", table, shutil.move(trained["checkpoint"], tmp_path / "moved"))
    assert scores["percent_within_km"] == dict.fromkeys(["1", "25", "200", "750", "2500"], 100)
    assert (scores["photos"]["1"], scores["left_out"]) == (12, 1)


def test_a_resumed_run_ends_where_an_unbroken_one_does(table, new_folder, run):
    options, whole, broken = ["--epochs", 2, "--batch", 4], new_folder("a"), new_folder("b")
    run("train", table, whole, *options)
    assert run("train", table, broken, *options, "--steps", 4)["step"] == 4
    assert "other photos or settings" in run("train", table, broken, *options, "--t-min", 2)
    assert run("train", table, broken, *options, "--steps", 2)["step"] == 6
    assert (whole / MODEL_NAME).read_bytes() == (broken / MODEL_NAME).read_bytes()


def test_failures_are_sentences(table, new_folder, run):
    assert run("train", "absent.csv", "out") == "absent.csv: No such file or directory."
    assert "not a checkpoint" in run("evaluate", table, table)
    folder = new_folder("kept")
    (folder / MODEL_NAME).write_text("somebody's model")
    assert "would be overwritten" in run("train", table, folder)


def test_two_processes_under_torchrun_learn_what_one_does(table, new_folder, run, monkeypatch):
    # Without dropout, two halves of a batch must give the gradient of the whole.
    script = (
        "import sys; from dataclasses import replace; from locator.world import __main__ as m;"
        "m.CONFIGURATIONS['small'] = replace(m.CONFIGURATIONS['small'], token_dropout=0.0);"
        "sys.exit(m.main())"
    )
    monkeypatch.setitem(CONFIGURATIONS, "small", replace(SMALL, token_dropout=0.0))
    options, one, two = ["--epochs", "2", "--batch", "6"], new_folder("one"), new_folder("two")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--no-python"]
    torchrun += ["--local-addr=127.0.0.1", "--nproc-per-node=2", sys.executable, "-c", script]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    printed = subprocess.check_output([*torchrun, "train", table, two, *options], text=True)
    summary = json.loads(printed.splitlines()[-1])
    assert (summary["processes"], summary["step"]) == (2, 4)
    run("train", table, one, *options)
    alone, shared = (load_file(folder / MODEL_NAME)["decoder.queries"] for folder in (one, two))
    assert torch.allclose(alone, shared, atol=1e-4)


@pytest.mark.skipif("GEOLOC_SLOW_TESTS" not in os.environ, reason="6 GB: set GEOLOC_SLOW_TESTS")
def test_the_papers_configuration_takes_a_step_from_random_weights(table):
    photos, rows = read_photo_list(table), np.arange(1, 13)
    configuration = replace(PAPER, least_photos=3, batch=1)
    trainer = Trainer(configuration, rows, photos.lonlat[rows], rows, [])
    model = trainer.model
    assert model.decoder.queries.shape == (112, 1024)
    assert 86e6 < sum(weights.numel() for weights in model.encoder.parameters()) < 88e6
    watched = [next(part.parameters()) for part in (model.encoder, *model.decoder.layers)]
    before = [weights.clone() for weights in watched]
    assert np.isfinite(next(trainer.run(Pictures(photos, varied=True))))
    assert all(
        new.grad.any() and not new.equal(old) for new, old in zip(watched, before, strict=True)
    )
