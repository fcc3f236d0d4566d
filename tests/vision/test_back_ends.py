"""Choosing a detector, and the mmdet and model-hub back ends."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from locator.vision.batches import in_batches
from locator.vision.camera import FULL_PANORAMA, Camera
from locator.vision.checkpoints import read_checkpoint
from locator.vision.choice import HEAD_PATH, DetectorChoice, DetectorError
from locator.vision.class_names import PANORAMS_CLASSES, map_classes
from locator.vision.detector import load_detector
from locator.vision.mmcv_stand_in import prepare_mmdet
from locator.vision.observation import Label

NOISE = np.random.default_rng(0).integers(256, size=(350, 700, 3), dtype=np.uint8)
RETINA_NET = """
_base_ = ["mmdet::_base_/models/retinanet_r50_fpn.py", "mmdet::_base_/datasets/coco_detection.py"]
model = dict(
    backbone=dict(depth=18, base_channels=8, stem_channels=8),
    neck=dict(in_channels=[8, 16, 32, 64], out_channels=8),
    bbox_head=dict(num_classes=2, in_channels=8, feat_channels=8),
    test_cfg=dict(nms_pre=20),
)
"""


def load(*values):
    return load_detector(DetectorChoice.parse(*map(str, values)))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["cascade"], "Make it default, open, head:FILE"),
        (["mmdet:"], "Make it default"),
        (["mmdet:/nowhere/model.pth"], "/nowhere/model.pth, which is missing"),
        (["hub:./nowhere"], "nowhere/config.json, which is missing"),
        (["default", "config.py"], "only for mmdet"),
        ([f"mmdet:{HEAD_PATH}"], "does not fit the paper's model .* it lacks backbone"),
        ([f"head:{__file__}"], "damaged, or holds more than weights"),
    ],
)
def test_a_wrong_choice_is_an_error_and_no_fallback(values, message):
    with pytest.raises(DetectorError, match=message):
        load(*values)


def test_an_unreachable_hub_is_a_clear_error(tmp_path):
    with socket.socket() as closed:  # ours, and never listening
        closed.bind(("127.0.0.1", 0))
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path),
            "GEOLOC_DETECTOR": "hub:someone/streets",
            "NO_PROXY": "127.0.0.1",
        }
        program = (
            "import time; time.sleep = lambda _: None\n"  # between the client's retries
            "from locator.vision.detector import load_detector; load_detector()"
        )
        done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert b"DetectorError: The model someone/streets cannot be loaded" in done.stderr


def test_the_version_follows_the_weights_and_the_mapping(tmp_path):
    checkpoint, classes = tmp_path / "model.pth", tmp_path / "classes.json"
    choice, versions = DetectorChoice.parse(f"mmdet:{checkpoint}", "", str(classes)), set()
    for second, texts in enumerate([("a", "{}"), ("b", "{}"), ("b", '{"x": null}')]):
        for path, text in zip((checkpoint, classes), texts, strict=True):
            path.write_text(text)
            os.utime(path, (second, second))
        versions.add(choice.version)
    assert len(versions) == 3


def test_a_checkpoint_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"state_dict": {}, "meta": Trap()}, tmp_path / "model.pth")
    with pytest.raises(DetectorError, match="more than weights"):
        read_checkpoint(tmp_path / "model.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("Vegetation", "tree"),
        ("Lane Marking - Crosswalk", "road"),
        ("Traffic Sign (Front)", "traffic_sign"),
        ("Street Light", "lamp_post"),
        ("construction--flat--sidewalk", "path"),
        ("building, edifice", "building"),
        ("sky-other-merged", "sky"),
        ("Bus", "vehicle"),
        ("parking meter", None),
        ("Bird", None),
    ],
)
def test_street_classes_are_known_by_name(name, ours):
    assert map_classes([name, "sky"], {})[0] == ours


def test_a_bus_of_panorams_is_a_stop():
    assert map_classes(list(PANORAMS_CLASSES), {})[8] == "bus"


def test_any_mmdet_config_runs_with_its_own_checkpoint_and_classes(tmp_path):
    prepare_mmdet()
    from mmdet.registry import MODELS
    from mmengine import Config, MessageHub

    config, checkpoint, classes = (tmp_path / name for name in ("net.py", "net.pth", "names.json"))
    config.write_text(RETINA_NET)
    weights = MODELS.build(Config.fromfile(config).model).state_dict()
    for name in ("cls.weight", "reg.weight", "reg.bias"):
        weights[f"bbox_head.retina_{name}"].zero_()
    # Every anchor is then 0.31 sure of the first class, and 0.29 of the second.
    weights["bbox_head.retina_cls.bias"] = torch.tensor([0.31, 0.29]).logit().repeat(9)
    log = MessageHub("training")
    log.update_scalar("loss", 1.0)
    meta = {"dataset_meta": {"classes": ("gevel", "groen")}}
    torch.save({"state_dict": weights, "meta": meta, "message_hub": log.state_dict()}, checkpoint)
    with pytest.raises(ValueError, match="GEOLOC_DETECTOR_CLASSES"):
        load(f"mmdet:{checkpoint}", config)

    classes.write_text(json.dumps({"gevel": "building", "groen": "tree"}))
    detector = load(f"mmdet:{checkpoint}", config, classes)
    for camera in (FULL_PANORAMA, Camera("perspective", 70.0, 2.0)):
        assert {seen.class_name for seen in detector.observe(NOISE, camera).sightings} == {
            "building"
        }


def test_an_operator_that_is_not_stood_in_for_says_so():
    prepare_mmdet()
    from mmcv.ops import soft_nms

    with pytest.raises(DetectorError, match="Install a compiled mmcv"):
        soft_nms(torch.ones(1, 4), torch.ones(1))


@pytest.fixture(scope="module")
def mask2former(tmp_path_factory):
    """The real architecture, tiny. Whatever it is shown, it sees vegetation."""
    swin = transformers.SwinConfig(
        embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=2, out_indices=[1, 2, 3, 4]
    )
    config = transformers.Mask2FormerConfig(
        backbone_config=swin,
        id2label=dict(enumerate(["Bird", "Building", "Vegetation"])),
        **dict.fromkeys(["feature_size", "mask_feature_size", "hidden_dim", "dim_feedforward"], 32),
        **{"encoder_layers": 1, "decoder_layers": 2, "num_queries": 4, "num_attention_heads": 2},
    )
    model = transformers.Mask2FormerForUniversalSegmentation(config)
    model.class_predictor.bias.data[2] = 50
    folder = tmp_path_factory.mktemp("mask2former")
    model.save_pretrained(folder)
    transformers.Mask2FormerImageProcessor(size={"height": 64, "width": 64}).save_pretrained(folder)
    return folder


def test_a_hub_model_labels_a_panorama_in_our_classes(mask2former, tmp_path):
    detector = load(f"hub:{mask2former}")
    detector.batch_size = 3
    labels = detector.observe(NOISE, FULL_PANORAMA).labels
    assert (labels[len(labels) // 2] == Label.TREE).all()
    (tmp_path / "classes.json").write_text('{"Vegetation": "Grass"}')
    mapped = load(f"hub:{mask2former}", "", tmp_path / "classes.json")
    assert set(np.unique(mapped.observe(NOISE, FULL_PANORAMA).labels)) == {0, Label.GRASS}
    assert mapped.version != detector.version


def test_a_hub_model_by_name_stays_at_the_commit_that_was_fetched(
    mask2former, tmp_path, monkeypatch
):
    fetched, commit = tmp_path / "models--someone--streets", "c0ffee12" * 5
    shutil.copytree(mask2former, fetched / "snapshots" / commit)
    (fetched / "refs").mkdir()
    (fetched / "refs" / "main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    detector = load("hub:someone/streets")
    assert (detector.version, detector.classes[2]) == ("hub:someone/streets@c0ffee12", "tree")


def test_a_hub_model_never_gets_random_weights(mask2former, tmp_path):
    for path in mask2former.glob("*.json"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    weights = load_file(mask2former / "model.safetensors")
    del weights["class_predictor.weight"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(DetectorError, match="lacks 1 of its weights"):
        load(f"hub:{tmp_path}")


def test_running_out_of_memory_halves_the_batch():
    images = [np.full((2, 2 + (n == 8)), n, np.uint8) for n in range(9)]
    sizes, room = [], 2

    def work(batch):
        sizes.append(len(batch))
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return batch[:, 0, 0]

    assert in_batches(work, images, 8) == list(range(9))
    assert sizes == [8, 4, 2, 2, 2, 2, 1]
    room = 0
    with pytest.raises(DetectorError, match="too little free memory"):
        in_batches(work, images, 8)
