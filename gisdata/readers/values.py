"""Numbers and lengths as people write them."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gisdata.errors import GisError

FOOT_M = 0.3048
STOREY_M = 3.0
HEIGHT_UNITS_M = {"m": 1.0, "ft": FOOT_M, "cm": 0.01, "storeys": STOREY_M}
_ASCII_SIGNS = str.maketrans("−－．，", "--.,")
_TALLEST_M = 900
_NUMBER = r"\d+(?:[.,]\d+)?"
_LENGTH = re.compile(
    rf"[~≈<>]?\s*(?P<low>{_NUMBER})\s*(?:m?\s*(?:-|–|to|tot|bis)\s*(?P<high>{_NUMBER}))?\s*"
    rf"(?:(?P<m>m|met(?:er|re)s?|mtr)|(?P<cm>cm)|"
    rf"(?P<ft>['′’]|ft|feet|foot)\s*(?:(?P<inches>{_NUMBER})\s*(?:\"|″|”|''|in))?)?\.?"
)
_SEXAGESIMAL = re.compile(
    rf"(?P<sign>-?)({_NUMBER})°?(?:({_NUMBER})['′’])?(?:({_NUMBER})(?:\"|″|”|''))?(?P<side>[NSEW]?)"
)


def text_of(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return " ".join(str(value).replace("\0", "").split())


def column_named(columns: dict[str, NDArray], name: str) -> NDArray:
    for candidate in (name, *columns):
        if candidate in columns and candidate.casefold() == name.strip().casefold():
            return columns[candidate]
    raise GisError(f"There is no column {name}. The columns are: {', '.join(columns) or 'none'}.")


def parsed(values: NDArray, parse: Callable[[str], Any], dtype: DTypeLike = object) -> NDArray:
    """`parse` of every value's text. A column repeats itself, so each is parsed once."""
    texts = list(map(text_of, values.tolist()))
    results = {text: parse(text) for text in set(texts)}
    return np.array([results[text] for text in texts], dtype)


def coordinate(text: str) -> float:
    """Reads 4.87, 4,87, 119.462,45 and 4°52'12"E. NaN for anything else."""
    text = text.replace(" ", "").translate(_ASCII_SIGNS).removeprefix("'")
    if "." in text and "," in text:
        text = text.replace(min(".,", key=text.rindex), "")
    text = text.replace(",", ".")
    try:
        return float(text)
    except ValueError:
        if not (angle := _SEXAGESIMAL.fullmatch(text.upper())):
            return math.nan
    degrees = sum(float(part or 0) / 60**at for at, part in enumerate(angle.groups()[1:4]))
    return -degrees if angle["sign"] or angle["side"] in ("S", "W") else degrees


def length_m(text: str, bare_unit_m: float = 1.0) -> float:
    """Reads 12 m, 12,5, 40', 6'6" and the middle of 9-12 m. NaN for anything else."""
    if not (match := _LENGTH.fullmatch(text.strip().lower())):
        return math.nan
    amount = (coordinate(match["low"]) + coordinate(match["high"] or match["low"])) / 2
    amount += coordinate(match["inches"] or "0") / 12
    unit_m = next((HEIGHT_UNITS_M[unit] for unit in ("m", "cm", "ft") if match[unit]), bare_unit_m)
    # Zero and 9999 are how registers say that they do not know.
    return amount * unit_m if 0 < amount * unit_m < _TALLEST_M else math.nan
