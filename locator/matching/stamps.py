"""Where the matching weights are, and their versions. Reading these does not load torch."""

import hashlib
from functools import cache
from pathlib import Path

SHORTLISTER_PATH = Path(__file__).with_name("weights") / "shortlister.safetensors"
VERIFIER_PATH = SHORTLISTER_PATH.with_name("verifier.safetensors")
PROBABILITY_PATH = SHORTLISTER_PATH.with_name("probability.json")
INDEX_LAYOUT = 1  # raise it when the same map and weights would give other files


@cache
def weights_version(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:8]


def index_stamp() -> str:
    return f"{INDEX_LAYOUT}-{weights_version(SHORTLISTER_PATH)}"
