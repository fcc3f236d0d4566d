"""Times each hot path beside its usual alternative, on Amsterdam, and prints docs/speed.md's table.

    python -m benchmarks.speed ../shared/data [--index FOLDER]

The two sides take turns on the same inputs, with every core. The panoramas are those without a
position, which no accuracy figure uses. With --index, a built index stands in for the build.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import django
import numpy as np
import torch
from sklearn.metrics.pairwise import additive_chi2_kernel

from benchmarks.import_speed import MANAGE, measure, ogr2ogr, scratch_home
from benchmarks.rivals import EagerSegmenter, ExactSearch
from geoloc_site.home import Home
from locator.matching.index import CityIndex
from locator.matching.places import distinct_places
from locator.matching.pyramid import FINEST_LEVEL, PyramidIndex, dense_descriptor, encode_sightings
from locator.matching.ranking import rank
from locator.matching.scenes import ON_ROAD
from locator.matching.shortlist import RING_RAD, SCAN_STRIDE, embed_view, make_shortlist
from locator.matching.sightline import SHORTLIST_SIZE
from locator.matching.view_features import describe_labels
from locator.vision.choice import chosen_detector
from locator.vision.observation import Observation
from locator.vision.photos import read_photo
from locator.vision.seeing import NO_OVERRIDES
from locator.vision.segmenter import Segmenter
from locator.vision.training.samples import labelled_images
from locator.vision.training.train_head import iou_by_label

PAPER_SCENES = 7_436
PANORAMAS = 12
BEST = 100


def side_by_side(inputs: Sequence, *works: Callable[[Any], Any]) -> list[tuple[float, list]]:
    """Each work's median seconds and its results, after a first run that loads and compiles."""
    seconds, results = [[] for _ in works], [[] for _ in works]
    for item in [inputs[0], *inputs]:
        for work, times, outputs in zip(works, seconds, results, strict=True):
            started = time.perf_counter()
            outputs.append(work(item))
            times.append(time.perf_counter() - started)
    return [(statistics.median(s[1:]), r[1:]) for s, r in zip(seconds, results, strict=True)]


def show(work: str, ours_s: float, rival: str, theirs_s: float, result: str, check: str) -> None:
    def worded(seconds: float) -> str:
        return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"

    cells = (work, worded(ours_s), rival, worded(theirs_s), result, check)
    print(f"| {' | '.join(cells)} |", flush=True)


def faster(ours_s: float, theirs_s: float, goal: float, holds: bool = True) -> str:
    ratio = theirs_s / ours_s
    missed = "" if holds and ratio >= goal else ", **missed**"
    return f"{ratio:,.{0 if ratio > 100 else 1}f}× faster (goal {goal}×){missed}"


def share(ours_s: float, theirs_s: float, most: float) -> str:
    ratio = ours_s / theirs_s
    return f"{ratio:.3g}× its time (goal at most {most}×){', **missed**' if ratio > most else ''}"


def build(home: Home, map_folder: Path) -> CityIndex:
    def load_with_ogr2ogr(prefix: str) -> float:
        files = enumerate(sorted(map_folder.iterdir()))
        return sum(measure(ogr2ogr(home, path, f"{prefix}_{n}"))["seconds"] for n, path in files)

    def load(path: Path, city: str) -> tuple[float, float]:
        commands = (["import_gis", str(path)], ["build_descriptors"])
        first, second = (measure([*MANAGE, *words, "--city", city]) for words in commands)
        return first["seconds"], second["seconds"]

    load(map_folder.parents[1] / "toulouse" / "map", "Compiling")
    before_s = load_with_ogr2ogr("before")
    import_s, build_s = load(map_folder, "Amsterdam")
    theirs_s = (before_s + load_with_ogr2ogr("after")) / 2

    os.environ["DJANGO_SETTINGS_MODULE"] = "geoloc_site.settings"
    django.setup()
    from gisdata.models import City
    from locator.building import open_index

    index = open_index(City.objects.get(name="Amsterdam").active_release)
    check = f"{index.scene_count:,} scenes; {import_s:.0f} s of it is the import"
    ours_s = import_s + build_s
    result = share(ours_s, theirs_s, 15)
    show("Importing and building Amsterdam", ours_s, "`ogr2ogr`", theirs_s, result, check)
    return index


def detect(data: Path) -> tuple[list[Observation], float]:
    """The panoramas as seen, and the eager detector's seconds."""
    detectors = Segmenter(chosen_detector()), EagerSegmenter(chosen_detector())
    paths = sorted((data / "towns/amsterdam/unlocated").glob("*.jpg"))[-PANORAMAS:]
    photos = [(rgb, NO_OVERRIDES.camera_for(rgb)) for rgb in map(read_photo, paths)]
    (ours_s, seen), (theirs_s, _) = side_by_side(
        photos, *(lambda photo, one=one: one.observe(*photo) for one in detectors)
    )
    images = [
        (rgb, allowed)
        for folder in sorted((data / "segmentation").iterdir())
        for rgb, allowed, held_out in labelled_images(folder)
        if held_out
    ]

    @torch.inference_mode()
    def mean_iou(detector: Segmenter) -> float:
        labelled = ((detector.label(rgb[None])[0].numpy(), allowed) for rgb, allowed in images)
        return statistics.mean(iou_by_label(labelled).values())

    ours, theirs = map(mean_iou, detectors)
    result = faster(ours_s, theirs_s, 2, theirs - ours <= 1)
    check = f"mIoU {ours:.1f} against {theirs:.1f}, on {len(images)} held-out images"
    show("Detecting in a panorama", ours_s, "eager float32 torch", theirs_s, result, check)
    return seen, theirs_s


def rank_by_pyramid(index: CityIndex, seen: list[Observation]) -> None:
    on_roads = np.flatnonzero(index.scene_kind == ON_ROAD)
    xy_m = index.scene_xy_m[on_roads]
    scenes = on_roads[np.hypot(*(xy_m - np.median(xy_m, axis=0)).T).argsort()[:PAPER_SCENES]]
    starts, codes = index.boxes
    dense = np.array(
        [dense_descriptor(codes[starts[n] : starts[n + 1]], FINEST_LEVEL) for n in scenes]
    )
    pyramid = PyramidIndex(index.boxes, scenes)

    def dense_order(table: np.ndarray, query: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances = -additive_chi2_kernel(dense_descriptor(query, FINEST_LEVEL)[None], table)[0]
        return distances.argsort(), distances

    (ours_s, orders), (theirs_s, theirs) = side_by_side(
        [encode_sightings(view.sightings, 0) for view in seen],
        lambda query: pyramid.distances(query).argsort(),
        partial(dense_order, dense),
    )
    same = sum(
        (np.diff(distances[order]) > -1e-12).all()
        for order, (_, distances) in zip(orders, theirs, strict=True)
    )
    work = f"Pyramid ranking, {len(scenes):,} scenes, L = {FINEST_LEVEL}"
    result = faster(ours_s, theirs_s, 500, same == len(seen))
    check = f"same order, but for ties, in {same} of {len(seen)}; {dense.shape[1]:,} bins"
    show(work, ours_s, "scikit-learn's chi-squared", theirs_s, result, check)


def shortlist(index: CityIndex, seen: list[Observation]) -> None:
    exact, scenes = ExactSearch(index), np.arange(index.scene_count)
    views = [describe_labels(view.labels, view.camera) for view in seen]
    views = [(features, embed_view(features)[0]) for features in views]
    (ours_s, lists), (theirs_s, _), (coarse_s, _) = side_by_side(
        views,
        lambda view: make_shortlist(index, scenes, view[0][None], RING_RAD, None, SHORTLIST_SIZE),
        lambda view: exact.best_scenes(view[1], RING_RAD, BEST),
        lambda view: exact.best_scenes(view[1], RING_RAD[::SCAN_STRIDE], BEST),
    )

    def kept() -> Iterator[bool]:
        for (_, series), ours in zip(views, lists, strict=True):
            xy_m = index.scene_xy_m[exact.best_scenes(series, RING_RAD, 30 * BEST)]
            listed = set(map(tuple, ours.xy_m.tolist()))
            for place in distinct_places(xy_m, -np.arange(len(xy_m)), BEST):
                yield tuple(xy_m[place].tolist()) in listed

    recall = statistics.mean(kept())
    work = f"Shortlist, {index.scene_count:,} scenes, {len(RING_RAD)} headings"
    result = faster(ours_s, theirs_s, 4, recall >= 0.99)
    check = (
        f"keeps {recall:.1%} of its best {BEST} places; "
        f"at a third of the headings, faiss takes {coarse_s:.2f} s"
    )
    show(work, ours_s, "faiss's exact search", theirs_s, result, check)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--index", type=Path)
    options = parser.parse_args()
    if torch.cuda.is_available():
        parser.error("This measures the CPU. Set CUDA_VISIBLE_DEVICES to nothing.")
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, threads: {torch.get_num_threads()}\n")
    print("| Work | Geoloc | Beside | Its time | Result | Check |\n|---|---|---|---|---|---|")
    with scratch_home() as home:
        map_folder = options.data / "towns/amsterdam/map"
        index = CityIndex.open(options.index) if options.index else build(home, map_folder)
        seen, eager_s = detect(options.data)
        ((ours_s, _),) = side_by_side(seen, lambda view: rank(index, [view]))
        result = share(ours_s, eager_s, 0.5)
        show("All of ranking, no heading", ours_s, "that eager detection", eager_s, result, "")
        shortlist(index, seen)
        rank_by_pyramid(index, seen)


if __name__ == "__main__":
    main()
