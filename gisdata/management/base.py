"""A command with a progress bar, --json, and failures as plain sentences."""

import json
import re
import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from tqdm import tqdm

from gisdata.errors import GisError
from gisdata.stored_files import BUCKET_ERRORS


class PlainCommand(BaseCommand):
    requires_system_checks: list[str] = []  # they import every view, which takes seconds

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> ArgumentParser:
        parser = super().create_parser(prog_name, subcommand, **options)
        # Otherwise a box in the western hemisphere is taken for an option.
        parser._negative_number_matcher = re.compile(r"-\d")
        parser.add_argument("--json", action="store_true", help="print JSON, one object a line")
        return parser

    def execute(self, *arguments: Any, **options: Any) -> None:
        self.as_json = options.get("json", False)
        self._bar: tqdm | None = None
        try:
            super().execute(*arguments, **options)
        except GisError as error:
            raise CommandError(error) from error
        except BUCKET_ERRORS as error:
            raise CommandError(f"The file storage failed. {error}") from error
        except OSError as error:
            raise CommandError(
                f"{error.filename or 'A file'}: {error.strerror or error}."
            ) from error
        finally:
            self._end_bar()

    def progress(self, stage: str, done: int, total: int) -> None:
        if self._bar is None or stage != self._bar.desc:
            self._end_bar()
            pause_s = 0.1 if sys.stderr.isatty() else 10  # a log needs few lines
            self._bar = tqdm(
                desc=stage,
                total=total,
                bar_format="{desc}: {percentage:3.0f}%|{bar:20}| {elapsed}<{remaining}",
                leave=False,
                mininterval=pause_s,
                delay=pause_s - 0.1,
            )
        self._bar.update(done - self._bar.n)

    def tell(self, result: dict[str, Any], text: str) -> None:
        self._end_bar()
        self.stdout.write(json.dumps(result) if self.as_json else _printable(text))

    def note(self, text: str) -> None:
        self._end_bar()
        self.stderr.write(_printable(text), style_func=str)

    def _end_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def _printable(text: str) -> str:
    """Names from a file must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
