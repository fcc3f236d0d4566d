"""Weighing a claimed position: the best pose near it, against the best anywhere else."""

from dataclasses import replace
from operator import attrgetter

from locator.indexes.pieces import StorageTrouble
from locator.models import Claim, Stage
from locator.positions import box_around, is_within
from locator.searching import Query

RIVALS = 10


def weigh_claim(claim: Claim) -> None:
    search, box = claim.search, box_around(claim.point, claim.radius_m)
    claim.advance(Stage.RANKING)
    query = Query.of(search)
    try:
        near = query.rank(replace(search.hints, within=box), top=1).candidates
    except StorageTrouble:
        raise
    except ValueError:
        near = ()
    if not near:
        raise ValueError(
            f"The map has no place to stand within {claim.radius_m:g} m of the claim. "
            "Check the position, or widen the radius."
        )
    # Every city searched, and all of it, as an area drawn around the claim would hide its rivals.
    anywhere = query.rank(replace(search.hints, within=None), top=RIVALS)
    inside = [found for found in anywhere.candidates if is_within(found.lat, found.lon, box)]
    best_near = max([*near, *inside], key=attrgetter("score"))
    outside = (found for found in anywhere.candidates if found not in inside)
    rival = max(outside, key=attrgetter("score"), default=None)

    is_best = rival is None or best_near.score >= rival.score
    outcome = Claim.Outcome.BEST_FIT if is_best else Claim.Outcome.UNDECIDED
    if anywhere.reliable and is_best == (anywhere.candidates[0] in inside):
        outcome = Claim.Outcome.SUPPORTED if is_best else Claim.Outcome.CONTRADICTED

    claim.advance(
        Stage.DONE,
        outcome=outcome,
        near=query.describe(best_near),
        elsewhere=query.describe(rival) if rival else None,
    )
