from argparse import ArgumentParser
from typing import Any

from locator.management.searching import SearchCommand
from locator.witness.parsing import parse_description
from locator.witness.ranking import rank_sketch, unmapped_classes


class Command(SearchCommand):
    help = "Ranks the places that fit a witness's description."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("text", metavar="TEXT", help='such as "two trees on the left"')
        super().add_arguments(parser)

    def search(self, **options: Any) -> None:
        parsed = parse_description(options["text"])
        ranking = rank_sketch(self.index, parsed.sketch, self.hints, options["top"])
        reading = {
            "understood": parsed.understood,
            "ignored": parsed.ignored,
            "unmapped": unmapped_classes(self.index, parsed.sketch),
        }
        lines = [f"{key.title()}: {'; '.join(parts)}" for key, parts in reading.items() if parts]
        self.tell_ranking(ranking, "\n".join(lines), **reading)
