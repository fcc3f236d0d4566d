"""Keeping one mention for each thing, through "the church", "it", "another" and "one of them"."""

from dataclasses import replace

from locator.witness.mentions import Mention, Part, role_of
from locator.witness.wording import Role, Term

_PLACING = (Role.DIRECTION, Role.DISTANCE, Role.LINK)


class Things:
    def __init__(self) -> None:
        self.mentions: list[Mention] = []
        self.subjects: list[Mention] = []  # in the order they were talked about, with repeats
        self._wholes: dict[Mention, Mention] = {}  # the group that a mention was counted out of

    def resolve(self, mention: Mention, following: Part | None, is_placed: bool) -> Mention:
        """The earlier mention of the same thing, or else this one, which is then recorded."""
        if mention.noun is None:
            source = next((m for m in reversed(self.subjects) if m.class_name), None)
            if source is None or source.noun is None:
                mention.dropped = True
            elif _only_counts(mention, source) and not (
                is_placed or role_of(following) in _PLACING
            ):
                source.traits |= mention.traits
                return source
            else:
                mention.noun = replace(source.noun, plural=False)
                self._count_out(mention, self._wholes.get(source, source))
        elif Role.THE in mention.roles and mention.class_name and not mention.dropped:
            same = [m for m in self.mentions if _is_same(m, mention, following)]
            if same and {Role.AMOUNT, Role.OF} <= mention.roles:
                self._count_out(mention, same[-1])
            elif same:
                same[-1].traits = mention.traits | same[-1].traits
                return same[-1]
        self.mentions.append(mention)
        return mention

    def antecedent(self, plural: bool, placed: Mention | None) -> Mention | None:
        """What "it" or "them" means: the latest such subject, but not the one being placed."""
        earlier = [
            mention
            for mention in [*self.mentions, *self.subjects]
            if mention is not placed and not mention.dropped and not mention.is_denied
        ]
        agreeing = [mention for mention in earlier if mention.is_plural == plural]
        return next(reversed(agreeing or earlier), None)

    def _count_out(self, mention: Mention, whole: Mention) -> None:
        """There are two in "two trees, one ahead", but three in "two behind, one ahead"."""
        is_new = mention.roles & {Role.A, Role.ANOTHER, Role.SIZE} and Role.OF not in mention.roles
        is_group = whole.is_plural or whole in self._wholes.values()
        is_settled = "bearing_deg" in whole.traits and Role.OF not in mention.roles
        if is_new or is_settled or whole.dropped or not is_group:
            return
        count = whole.traits.get("count", 2) - mention.traits.get("count", 1)
        whole.traits |= {"count": max(count, 1), "or_more": whole.traits.get("or_more", False)}
        whole.dropped, whole.words = count < 1, ""
        self._wholes[mention] = whole


def _only_counts(mention: Mention, source: Mention) -> bool:
    """As in "trees, five of them"."""
    is_open = source.is_plural and source.traits.get("or_more", True)
    return is_open and Role.AMOUNT in mention.roles and mention.roles.isdisjoint({Role.ANOTHER})


def _is_same(earlier: Mention, mention: Mention, following: Part | None) -> bool:
    if not (earlier.noun and mention.noun) or earlier.is_denied or earlier.dropped:
        return False
    said = dict(mention.traits)
    if isinstance(following, Term) and following.role == Role.DIRECTION:
        said |= following.traits
    return (
        earlier.class_name == mention.class_name
        and (mention.noun.kind in (None, earlier.noun.kind) or mention.noun.is_part)
        and (earlier.is_plural or not mention.is_plural)
        and all(
            earlier.traits.get(key, said[key]) == said[key]
            for key in said.keys() & {"size", "bearing_deg"}
        )
    )
