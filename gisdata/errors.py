from collections.abc import Iterator
from contextlib import contextmanager


class GisError(ValueError):
    """Bad input or a refused step, as a sentence that names the cause and the fix."""


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Says which file or layer an error is about."""
    try:
        yield
    except GisError as error:
        raise GisError(f"{subject}: {error}") from error
