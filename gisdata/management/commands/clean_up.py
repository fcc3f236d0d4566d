from typing import Any

from gisdata.cleanup import clean_up
from gisdata.management.base import PlainCommand


class Command(PlainCommand):
    help = "Removes what a killed import or build left. Workers and imports do this by themselves."

    def handle(self, **_: Any) -> None:
        clean_up()
