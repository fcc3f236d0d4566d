from argparse import ArgumentParser
from typing import Any

from locator.management.searching import SearchCommand
from locator.models import Search
from locator.witness.parsing import parse_description


class Command(SearchCommand):
    help = "Ranks the places that fit a witness's description."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("text", metavar="TEXT", help='such as "two trees on the left"')
        super().add_arguments(parser)

    def search(self, **options: Any) -> None:
        from locator.building import open_index
        from locator.searching import Query
        from locator.witness.ranking import unmapped_classes

        parsed = parse_description(options["text"])
        result = Query(Search(), [], parsed.sketch).rank(self.hints, options["top"], self.releases)
        reading = {
            "understood": parsed.understood,
            "ignored": parsed.ignored,
            "unmapped": unmapped_classes(open_index(result.candidates[0].city), parsed.sketch),
        }
        lines = [f"{key.title()}: {'; '.join(parts)}" for key, parts in reading.items() if parts]
        self.tell_result(result, self.order_cities(), "\n".join(lines), **reading)
