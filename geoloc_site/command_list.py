"""The list behind `manage help`. It reads the commands' source: importing them takes seconds."""

import ast
from pathlib import Path

from geoloc_site.home import COMMAND, PROJECT_ROOT

_APPS = ("gisdata", "locator", "locator/analysis", "geoloc_site")


def command_list() -> str:
    folders = (PROJECT_ROOT / app / "management" / "commands" for app in _APPS)
    paths = [path for folder in folders for path in sorted(folder.glob("[!_]*.py"))]
    return "\n".join(
        [
            f"usage: {COMMAND} manage COMMAND [OPTIONS]\n",
            *(f"  {path.stem:<18} {_help_of(path)}" for path in paths),
            f"\n`{COMMAND} manage COMMAND --help` gives a command's options.",
            f"`{COMMAND} manage help --commands` also names Django's own.",
        ]
    )


def _help_of(path: Path) -> str:
    return next(
        ast.literal_eval(node.value)
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "help"
    )
