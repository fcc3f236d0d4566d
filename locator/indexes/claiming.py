"""Taking a piece of work that nobody else has, and calling on workers to take the rest."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from gisdata import broker, locks


@contextmanager
def claim(name: str, waits: bool = False) -> Iterator[bool]:
    """Whether this process has it now. One that dies loses its claims."""
    with ExitStack() as stack:
        is_ours = False
        with suppress(locks.Busy):
            stack.enter_context(locks.held(name, "" if waits else "Another process has it."))
            is_ours = True
        yield is_ours


def call_helpers(task: str, subject: object, count: int = 1, **options: Any) -> None:
    """Nothing depends on it: whoever calls does the work that nobody else takes."""
    for _ in range(count):
        if not broker.send(f"locator.indexes.tasks.{task}", subject, **options):
            return
