"""Results in plain words, the same on the page, in the API and in exports."""

from locator.matching.results import HIT_RADIUS_M

_CHANCES = (
    (0.9, "Very likely"),
    (0.65, "Likely"),
    (0.4, "An even chance"),
    (0.1, "Possible"),
    (0.0, "Unlikely"),
)


def chance_in_words(probability: float) -> str:
    word = next(word for least, word in _CHANCES if probability >= least)
    return f"{word}: {percent(probability)} to be within {HIT_RADIUS_M:g} m"


def percent(probability: float) -> str:
    """Never 0% or 100%, which no search can know."""
    if probability < 0.01:
        return "under 1%"
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"
