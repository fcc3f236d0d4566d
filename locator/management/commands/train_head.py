from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np

from gisdata.errors import GisError
from gisdata.management.base import PlainCommand
from locator.teaching.coco import check_pictures, read_coco
from locator.teaching.head_lessons import MOST_PANORAMAS, train_own_head
from locator.vision.choice import SHIPPED_HEADS
from locator.vision.network import load_head, save_head


class Command(PlainCommand):
    help = "Trains a head for the default detector on the masks of weak labels."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("labels", nargs="+", type=Path, metavar="LABELS", help="a folder of weak_labels")
        add("--out", type=Path, required=True, metavar="FILE.safetensors")
        add("--start", default="default", help="default, open, nothing, or a head's file")
        add("--steps", type=int, metavar="N", help="500, or 1,600 from nothing")
        add(
            "--labelled",
            action="append",
            default=[],
            type=Path,
            metavar="FOLDER",
            help="photos with labels of their own: images/, labels/ and classes.txt",
        )

    def handle(self, labels: list[Path], out: Path, start: str, **options: Any) -> None:
        if out.suffix != ".safetensors" or out.exists() or not out.parent.is_dir():
            raise GisError("--out must name a new .safetensors file, in a folder that exists.")
        if options["steps"] is not None and options["steps"] < 1:
            raise GisError("--steps must be at least 1.")
        head = None if start == "nothing" else load_head(SHIPPED_HEADS.get(start, Path(start)))
        panoramas = [panorama for path in labels for panorama in read_coco(path)]
        if len(panoramas) > MOST_PANORAMAS:
            self.note(f"Taking {MOST_PANORAMAS} of the {len(panoramas):,} panoramas, evenly.")
            picks = np.linspace(0, len(panoramas) - 1, MOST_PANORAMAS).astype(int)
            panoramas = [panoramas[at] for at in picks]
        check_pictures(panoramas)
        head = train_own_head(panoramas, options["labelled"], head, options["steps"], self.progress)
        save_head(head, out)
        if start == "default":
            self.note("It inherits the default head's terms, for non-commercial use only.")
        self.tell(
            {"head": str(out), "panoramas": len(panoramas)},
            f"To use it, set GEOLOC_DETECTOR=head:{out.resolve()}",
        )
