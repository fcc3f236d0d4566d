"""Checking the parser against sentences labelled as "tree:3+ bench:0"."""

import csv
from collections import Counter

from locator.witness.parsing import parse_description


def misparsed(path):
    """The rows whose classes or counts come out wrong, each with what was understood."""
    wrong = []
    for row in csv.DictReader(path.read_text().splitlines()):
        parsed, counts = parse_description(row["text"]), Counter()
        for item in parsed.sketch.items:
            counts[item.class_name] += item.count
        wanted = dict(label.split(":") for label in row["objects"].split())
        if counts.keys() != wanted.keys() or not all(
            counts[name] >= int(count[:-1]) if count.endswith("+") else counts[name] == int(count)
            for name, count in wanted.items()
        ):
            wrong.append((row["text"], parsed.understood))
    return wrong
