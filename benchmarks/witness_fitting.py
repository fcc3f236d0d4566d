"""Fits the habits of witness mode: python -m benchmarks.witness_fitting [--rounds N]

Each simulated description has to pick its own position out of thousands in its city. The seeds are
not the benchmark's, and `PlainWitnesses` are left out, so that they stay a test.
"""

import argparse
import json
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from benchmarks.simulated_witnesses import OSM, VariedWitnesses, Witnesses
from gisdata.readers import read_city_map
from locator.matching.world import POINT_CLASS_NAMES
from locator.matching.world_building import build_world
from locator.witness.fitting import fit_items
from locator.witness.habits import COMMON, HABITS_PATH, MIDDLING, Habit, habits_from
from locator.witness.likeness import tabulate_likeness
from locator.witness.options import HEADINGS
from locator.witness.packing import Items, pack_items
from locator.witness.parsing import parse_description
from locator.witness.surroundings import BUILDING, Surroundings, class_code, look_around

DESCRIPTIONS = {"helsinki": 300, "munich": 100, "london": 100, "porto": 100, "berlin_miraustr": 100}
POSITIONS, RIVALS = 3000, 32
MAP_ERROR_M, BLUR_M = 0.7, 1.5
_HEADINGS_DEG = np.linspace(0, 360, HEADINGS, endpoint=False, dtype=np.float32)
_STEP = 0.05  # of a constant's logarithm, for its derivative
_STIFFNESS, _DAMPING = 4.0, 0.15  # keep a round within the reach of those derivatives
_FRACTIONS = ("partly_hidden_pull", "hidden_pull", "aside_share", "standing_out")
# These are set by judgement. Simulated witnesses never leave a remark out by chance, their number
# of mistakes hardly varies, and they seldom name a surface.
_KEPT = ("distance_contrast", "size_contrast", "flawless", "sloppy", "surface_pull")

Table = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Example:
    items: Items
    around: Surroundings  # the true position first, then its rivals
    log_weights: NDArray  # how many of the city's positions each stands for


def log_odds(items: Items, around: Surroundings, habit: Habit) -> NDArray:
    likeness = tabulate_likeness(items, habit, BLUR_M)
    odds = fit_items(around, items, habit, likeness, _HEADINGS_DEG, BLUR_M)[0]
    return np.log(habit.share * odds.mean(1))


def make_examples(
    city: str, kinds: list[type[Witnesses]], count: int, seed: int, glance: Habit
) -> list[Example]:
    """`count` of each kind. The rivals are drawn by how well they fit at a glance."""
    city_map, rng = read_city_map([OSM / f"{city}.osm.pbf"]), np.random.default_rng(seed)
    crowds = [kind(city_map, seed + number) for number, kind in enumerate(kinds)]
    told = [witnesses.describe() for witnesses in crowds for _ in range(count)]
    xy_m = [crowds[0].stand() for _ in range(POSITIONS)] + [xy_m for xy_m, _ in told]
    xy_m = rng.normal(xy_m, MAP_ERROR_M).astype(np.float32)
    reach_m = np.zeros(len(POINT_CLASS_NAMES), np.float32)
    reach_m[[class_code(name) for name in crowds[0].things]] = 90
    reach_m[BUILDING] = 130
    spans, things = look_around(build_world(city_map), xy_m, reach_m, 1)
    examples = []
    for truth, (_, text) in enumerate(told, POSITIONS):
        items = pack_items(list(parse_description(text).sketch.items))
        chances = softmax(0.8 * log_odds(items, Surroundings(spans[:POSITIONS], things), glance))
        rivals = rng.choice(POSITIONS, RIVALS, p=chances)
        around = Surroundings(spans[[truth, *rivals]], things)
        examples.append(Example(items, around, np.r_[0, -np.log(RIVALS * chances[rivals])]))
    return examples


def weigh(examples: list[Example], habit: Habit) -> NDArray:
    """As [example, position]."""
    return np.array([log_odds(e.items, e.around, habit) + e.log_weights for e in examples])


def losses(weights: NDArray) -> NDArray:
    """Minus the log of each true position's probability, from [habit, example, position]."""
    return logsumexp(weights, (0, 2)) - logsumexp(weights[..., 0], 0)


def _nudged(table: Table, owner: str, field: str) -> Table:
    return table | {owner: table[owner] | {field: table[owner][field] * np.exp(_STEP)}}


def fit_round(examples: list[Example], table: Table, names: list[str]) -> None:
    """Improve what `table` gives for the named habits, and for what several have in common."""
    owners = [dict.fromkeys(table[COMMON], COMMON) | dict.fromkeys(table[n], n) for n in names]
    constants = sorted({(owner, field) for own in owners for field, owner in own.items()})
    constants = [c for c in constants if c[1] not in _KEPT and (len(names) > 1 or c[0] in names)]
    weights = np.array([weigh(examples, habits_from(table)[name]) for name in names])
    slopes = []  # each habit's constants, and its derivatives by them
    for name, own, before in zip(names, owners, weights, strict=True):
        columns = [at for at, (owner, field) in enumerate(constants) if own.get(field) == owner]
        nudged = (habits_from(_nudged(table, *constants[at]))[name] for at in columns)
        changes = np.stack([weigh(examples, habit) - before for habit in nudged], -1)
        slopes.append((columns, changes / _STEP))
    stiffness = np.full(len(constants), _STIFFNESS)
    for (columns, slope), share in zip(slopes, softmax(weights[..., 0], 0), strict=True):
        stiffness[columns] += _DAMPING * share @ slope[:, 0] ** 2

    def objective(steps: NDArray) -> tuple[float, NDArray]:
        moved = weights + [slope @ steps[columns] for columns, slope in slopes]
        pressure = softmax(moved, (0, 2))
        pressure[..., 0] -= softmax(moved[..., 0], 0)
        gradient = 2 * stiffness * steps
        for (columns, slope), part in zip(slopes, pressure, strict=True):
            gradient[columns] += np.tensordot(part, slope, 2)
        return losses(moved).sum() + stiffness @ steps**2, gradient

    room = [-np.log(table[owner][f]) if f in _FRACTIONS else np.inf for owner, f in constants]
    bounds = [(-0.7, min(most, 0.7)) for most in room]
    steps = minimize(objective, np.zeros(len(constants)), jac=True, bounds=bounds).x
    for (owner, field), step in zip(constants, steps, strict=True):
        table[owner][field] = float(f"{table[owner][field] * np.exp(step):.3g}")
    print(f"Loss of {', '.join(names)} before this round: {losses(weights).mean():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    rounds, table = parser.parse_args().rounds, json.loads(HABITS_PATH.read_text())
    glance, examples = habits_from(table)[MIDDLING], []
    for city, count in DESCRIPTIONS.items():
        examples += make_examples(city, [Witnesses, VariedWitnesses], count, 100, glance)
    for _ in range(rounds):
        fit_round(examples, table, [name for name in habits_from(table) if name != MIDDLING])
        fit_round(examples, table, [MIDDLING])
    HABITS_PATH.write_text(json.dumps(table, indent=1) + "\n")


if __name__ == "__main__":
    main()
