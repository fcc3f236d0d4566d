from collections.abc import Callable

# Takes the stage's name, and how much of it is done out of how much. It may raise, to cancel.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """For callers that nobody watches."""
