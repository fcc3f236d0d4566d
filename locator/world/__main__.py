"""Train and test the worldwide model: python -m locator.world COMMAND"""

import argparse
import csv
import json
import sys
from dataclasses import replace
from pathlib import Path

from locator.world.configurations import CONFIGURATIONS, SWIN_WEIGHTS
from locator.world.locations import Location, draw_locations
from locator.world.photo_lists import read_photo_list


def run_training(options: argparse.Namespace) -> None:
    from locator.world.processes import joined  # with torch, which takes seconds to import
    from locator.world.training import MODEL_NAME, train

    given = {
        "epochs": options.epochs,
        "batch": options.batch,
        "least_photos": options.t_min,
        "most_photos": options.t_max and tuple(options.t_max),
    }
    changes = {name: value for name, value in given.items() if value}
    configuration = replace(CONFIGURATIONS[options.configuration], **changes)
    photos = read_photo_list(options.table, options.images)
    with joined() as process:
        trainer = train(
            photos,
            configuration,
            options.folder,
            process,
            encoder_weights=options.encoder_weights,
            most_steps=options.steps,
            readers=options.readers,
        )
    if process.is_first:
        summary = {
            "checkpoint": str((options.folder / MODEL_NAME).resolve()),
            "photos": len(photos),
            "left_out": photos.left_out,
            "cells": trainer.model.partition.cell_counts,
            "scenes": "from the table" if photos.scene_names else "model-labelled",
            "processes": process.count,
            "step": trainer.step,
            "steps": trainer.steps,
        }
        print(json.dumps(summary))


def run_evaluation(options: argparse.Namespace) -> None:
    from locator.world.model import WorldModel
    from locator.world.processes import joined
    from locator.world.scoring import measure_errors_km, percent_within

    photos = read_photo_list(options.table, options.images)
    with joined() as process:
        model = WorldModel.load(options.checkpoint).to(process.device)
        errors_km = measure_errors_km(model, photos, options.readers)
    scores = percent_within(errors_km, photos.is_precise)
    scored = {radius_km: count for radius_km, (_, count) in scores.items()}
    summary = {
        "percent_within_km": {radius_km: percent for radius_km, (percent, _) in scores.items()},
        "photos": scored,
        "left_out": photos.left_out + len(photos) - max(scored.values()),
    }
    print(json.dumps(summary))


def run_drawing(options: argparse.Namespace) -> None:
    locations = draw_locations(options.towns, options.areas, options.count, options.seed)
    csv.writer(sys.stdout).writerows([Location._fields, *locations])


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m locator.world", description=__doc__)
    commands = parser.add_subparsers(required=True)
    listed = argparse.ArgumentParser(add_help=False)
    add = listed.add_argument
    add("table", type=Path, help="of photos and their positions")
    add("--images", type=Path, metavar="FOLDER", help="where its names start; its own by default")
    add("--readers", type=positive, default=0, metavar="N", help="processes that read photos ahead")

    command = commands.add_parser("train", parents=[listed], help="train a model, or resume")
    command.set_defaults(run=run_training)
    add = command.add_argument
    add("folder", type=Path, help="for the checkpoint, the features and the state of the run")
    add("--configuration", choices=CONFIGURATIONS, default="small")
    add("--t-min", type=positive, metavar="N", help="a cell with fewer photos is dropped")
    add("--t-max", type=positive, nargs=7, metavar="N", help="one with more splits; largest first")
    add("--epochs", type=positive)
    add("--batch", type=positive, help="photos a step, over all processes")
    add("--steps", type=positive, help="stop after this many; the same command goes on")
    add("--encoder-weights", default=SWIN_WEIGHTS, help="Swin-B's hub name, a folder, or random")

    command = commands.add_parser("evaluate", parents=[listed], help="score a checkpoint")
    command.set_defaults(run=run_evaluation)
    command.add_argument("checkpoint", type=Path)

    command = commands.add_parser("locations", help="print test locations, drawn as GWS15k's were")
    command.set_defaults(run=run_drawing)
    add = command.add_argument
    add("towns", type=Path, help="a table of name, country, lat and lon")
    add("areas", type=Path, help="a table of country and area_km2")
    add("--count", type=positive, default=15_000)
    add("--seed", type=positive, default=1)
    return parser


def main(arguments: list[str] | None = None) -> str | None:
    options = make_parser().parse_args(arguments)
    try:
        options.run(options)
    except ValueError as error:
        return str(error)
    except OSError as error:
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except KeyboardInterrupt:
        return "Stopped."
    return None


if __name__ == "__main__":
    sys.exit(main())
