import math
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from gisdata.errors import GisError
from gisdata.management.base import PlainCommand
from locator.teaching.average_precision import measure
from locator.teaching.box_samples import split
from locator.teaching.box_training import DETECTOR_NAME, STATE_NAME, Plan, Training
from locator.teaching.coco import check_pictures, read_coco
from locator.vision.cascade import SIZES


class Command(PlainCommand):
    help = "Trains the paper's Cascade R-CNN on weak labels, or on PanorAMS' boxes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("labels", nargs="+", type=Path, metavar="LABELS", help="of weak_labels, or a COCO file")
        add("--out", type=Path, required=True, metavar="FOLDER")
        add("--images", type=Path, metavar="FOLDER", help="if not images/ beside the COCO file")
        add("--size", choices=SIZES, default="full", help="a CPU can train the reduced one")
        add("--epochs", type=float, default=12, metavar="N", help="passes over the pictures (12)")
        add("--batch", type=int, default=2, metavar="N", help="pictures in a step (2)")
        add("--learning-rate", type=float, metavar="R", help="0.0001, or 0.001 if reduced")
        add("--held-out", type=float, default=0.1, metavar="SHARE", help="to measure on (0.1)")
        add("--no-augment", action="store_true", help="neither turn nor mirror the pictures")
        add("--backbone", type=Path, metavar="FILE", help="a ResNet's weights, not the hub's")
        add("--resume", action="store_true", help="go on from what the folder has saved")

    def handle(self, labels: list[Path], out: Path, size: str, **options: Any) -> None:
        started_s, epochs, batch = time.perf_counter(), options["epochs"], options["batch"]
        rate = options["learning_rate"]
        rate = SIZES[size].learning_rate if rate is None else rate
        if not all(0 < number < math.inf for number in (epochs, batch, rate)):
            raise GisError("--epochs, --batch and --learning-rate must be above 0.")
        if not 0 <= options["held_out"] < 1:
            raise GisError("--held-out must be at least 0 and below 1.")
        if options["resume"] and not (out / STATE_NAME).exists():
            raise GisError(f"{out} has no training to resume. Leave --resume out to start one.")
        if not options["resume"] and any((out / x).exists() for x in (STATE_NAME, DETECTOR_NAME)):
            raise GisError(f"{out} holds an earlier training. Give --resume, or another folder.")
        panoramas = [row for path in labels for row in read_coco(path, options["images"])]
        check_pictures(panoramas)
        seen, held_out = split(panoramas, options["held_out"])

        steps = math.ceil(epochs * len(seen) / batch)
        training = Training(Plan(size, steps, batch, rate, not options["no_augment"]), seen)
        if options["resume"]:
            training.resume(out)
        else:
            training.start_from(options["backbone"])
        device = training.network.device
        self.note(f"Steps {training.step:,} to {steps:,}, on {len(seen):,} panoramas, by {device}.")
        training.run(out, self.progress)

        scores = measure(training.network, held_out or seen, self.progress)
        which = f"{len(held_out):,} held-out panoramas" if held_out else "the training panoramas"
        by_class = ", ".join(f"{name} {score:.2f}" for name, score in scores["AP50"].items())
        self.tell(
            {"checkpoint": str(out / DETECTOR_NAME), "steps": steps, "trained_on": len(seen)}
            | {"held_out": len(held_out), "seconds": round(time.perf_counter() - started_s, 1)}
            | scores,
            f"On {which}: mAP {scores['mAP']:.2f}, and AP50 of {by_class or 'no class'}.\n"
            f"To use it, set GEOLOC_DETECTOR=mmdet:{out.resolve() / DETECTOR_NAME}",
        )
