"""Turning maps into the arrays that training reads, so that it needs no GIS library."""

from pathlib import Path

from gisdata.readers import read_city_map
from locator.matching.world import save_world
from locator.matching.world_building import build_world


def prepare_worlds(map_paths: list[Path], folder: Path) -> None:
    for number, path in enumerate(map_paths):
        target = folder / f"{number:02}"
        target.mkdir(parents=True, exist_ok=True)
        save_world(build_world(read_city_map([path])), target)
