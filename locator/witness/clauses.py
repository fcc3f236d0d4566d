"""Deciding which mention each direction, distance, relation and negation belongs to."""

from dataclasses import dataclass, replace

from locator.witness.directions import join_directions
from locator.witness.mentions import Mention, Part, role_of
from locator.witness.references import Things
from locator.witness.wording import PRONOUNS, Role, Term, Traits

_LISTING = (Role.COMMA, Role.AND, Role.OR)
_BREAKS = (*_LISTING, Role.WITH, Role.BUT)
_REMARKS = (Role.DIRECTION, Role.DISTANCE, Role.SIZE)
_PLACE_TRAITS = (
    ("bearing_deg", "bearing_spread_deg", "from_north"),
    ("distance_m", "distance_spread"),
)
_NEAR = Term(Role.LINK, relation="near")


@dataclass(frozen=True)
class _Remark:
    """Something said of a mention, which may come before or after it."""

    term: Term
    anchor: Mention | None = None

    @property
    def traits(self) -> Traits:
        return {"relation": self.term.relation} if self.anchor else self.term.traits

    def attach(self, mention: Mention | None) -> bool:
        """False if something else has been said of the mention in this respect."""
        if mention is None or mention is self.anchor or (self.anchor and mention.anchor):
            return False
        if any(mention.traits.get(key, value) != value for key, value in self.traits.items()):
            return False
        mention.traits |= self.traits
        mention.anchor = self.anchor or mention.anchor
        mention.both_sides |= self.term.both_sides
        mention.remarks.append(self.term.words)
        return True


@dataclass
class _Clause:
    opener: Role = Role.STOP
    negated: bool = False
    unsure: bool = False
    subject: Mention | None = None
    latest: Mention | None = None  # the subject, or the object of a preposition after it
    about_viewer: bool = False
    about_all: bool = False


class Sentence:
    """Reads one sentence from left to right, into `things` and `ignored`."""

    def __init__(self, parts: list[Part], things: Things, ignored: list[str]) -> None:
        self._rest, self._things, self._ignored = join_directions(parts), things, ignored
        self._clause = _Clause()
        self._said: list[Mention] = []  # this sentence's subjects
        self._waiting: list[_Remark] = []  # for the next subject
        self._lists: list[list[Mention]] = []  # subjects joined by nothing but "and" and commas
        self._hosts: dict[Mention, Mention] = {}  # what each came "with"

    def read(self) -> None:
        listed: list[Mention] = []
        while self._rest:
            part = self._rest.pop(0)
            if isinstance(part, Mention):
                listed.append(self._read_subject(part))
                if self._clause.opener in (Role.AND, Role.OR):
                    self._lists.append(listed.copy())
            else:
                listed = listed if part.role in _LISTING else []
                self._read_term(part)
        for remark in self._waiting:
            self._give_up(remark)
        for listed in self._lists:
            _share_place(listed)
        for mention, host in self._hosts.items():
            if mention.class_name is None and not host.is_placed and not mention.anchor:
                _share_place([host, mention])  # "a cafe with tables on the left"
                mention.remarks.clear()
            elif not mention.is_placed and not mention.is_denied:
                _Remark(_NEAR, host).attach(mention)

    @property
    def _next(self) -> Part | None:
        return self._rest[0] if self._rest else None

    def _read_term(self, term: Term) -> None:
        clause, following = self._clause, self._next
        if term.role in _BREAKS:
            self._open_clause(term.role)
        elif term.role == Role.NO and following and role_of(following) in _REMARKS:
            self._ignored.append(f"{term.words} {self._rest.pop(0).words}")
        elif term.role == Role.NO:
            clause.negated = True
        elif term.role == Role.UNSURE or (term.words == "like" and self._said):
            clause.unsure = True
            self._ignored.append(term.words)
        elif term.role in (Role.VIEWER, Role.HEADING):
            clause.about_viewer = True
        elif term.role == Role.ALL:
            clause.about_all = True
        elif term.role == Role.LINK:
            self._read_link(term)
        elif term.role == Role.DISTANCE and self._is_from_a_thing():
            self._ignored.append(term.words)
        elif term.role in _REMARKS:
            self._place(_Remark(term))

    def _open_clause(self, opener: Role) -> None:
        # "No trees, benches or bins" goes on denying; "no trees, just a house" does not.
        is_bare = isinstance(self._next, Mention) and self._next.roles <= {Role.NOUN}
        is_list = opener == Role.COMMA and is_bare and Role.OR in map(role_of, self._rest)
        goes_on = opener == Role.OR or is_list
        self._clause = _Clause(
            opener, goes_on and self._clause.negated, goes_on and self._clause.unsure
        )

    def _is_from_a_thing(self) -> bool:
        """Whether a distance is like "10 m to its left", and so not from the viewer."""
        link, thing, *_ = *self._rest[:2], None, None
        is_thing = isinstance(thing, Mention) and thing.class_name and not thing.is_ground
        return role_of(link) == Role.LINK and (bool(is_thing) or role_of(thing) in PRONOUNS)

    def _read_subject(self, mention: Mention) -> Mention:
        clause = self._clause
        if clause.unsure or (clause.negated and Role.THE in mention.roles):
            mention.dropped = True
        elif clause.negated:
            mention.traits |= {"count": 0, "or_more": False}
        host = self._said[-1] if self._said and clause.opener == Role.WITH else None
        if host and mention.noun and mention.noun.is_part:
            mention.roles |= {Role.THE}  # "a church with a tower" is one building
        mention = self._things.resolve(mention, self._next, bool(self._waiting))
        if host and not clause.subject:
            self._hosts[mention] = host
        for remark in self._waiting:
            if not remark.attach(mention):
                self._give_up(remark)
        self._waiting = []
        clause.subject = clause.latest = mention
        self._talk_about(mention)
        return mention

    def _talk_about(self, mention: Mention) -> None:
        self._said.append(mention)
        self._things.subjects.append(mention)

    def _read_link(self, link: Term) -> None:
        clause, anchor = self._clause, self._read_object(link)
        is_viewers = clause.about_viewer and not clause.subject
        if clause.negated and not (clause.subject and clause.subject.is_denied):
            self._ignored.append(f"not {link.words}")
            if anchor and is_viewers and not anchor.traits:
                anchor.dropped = True
        elif anchor and is_viewers:
            anchor.traits = {**link.from_viewer, **anchor.traits}
            self._talk_about(anchor)
        elif anchor and not (link.relation in ("left_of", "right_of") and anchor.is_ground):
            self._place(_Remark(link, anchor))
        elif link.traits:
            self._place(_Remark(link))  # "beside me"; and the street's left is the viewer's
        clause.latest = anchor or clause.latest

    def _read_object(self, link: Term) -> Mention | None:
        """What the preposition governs, or None for the viewer."""
        following, role = self._next, role_of(self._next)
        if isinstance(following, Mention):
            self._rest.pop(0)
            following.dropped |= self._clause.unsure
            return self._things.resolve(following, self._next, is_placed=True)
        is_implied = not link.traits and link.relation != "near" and role != Role.ME  # "beyond"
        if role not in PRONOUNS and not is_implied:
            return None
        placed = self._clause.subject
        if placed is None and not self._subject_follows():
            placed = next(reversed(self._things.subjects), None)
        return self._things.antecedent(role == Role.THEM, placed)

    def _place(self, remark: _Remark) -> None:
        if self._clause.about_all:
            for mention in self._said or self._things.subjects[-1:]:
                remark.attach(mention)
        elif not any(map(remark.attach, self._owners(remark))):
            if self._subject_follows():
                self._waiting.append(remark)
            elif self._said and self._said[-1].is_plural and "bearing_deg" in remark.traits:
                # "Trees ahead and behind" are two groups.
                twin = replace(self._said[-1], traits={**self._said[-1].traits, **remark.traits})
                self._things.mentions.append(twin)
            else:
                self._give_up(remark)

    def _owners(self, remark: _Remark) -> list[Mention | None]:
        """The earlier mentions that the remark may be about, the likeliest first."""
        clause, latest = self._clause, self._clause.latest
        owners = [clause.subject, latest]
        if latest and latest.class_name and not latest.is_ground and not remark.anchor:
            owners.reverse()
        if clause.subject:
            return owners
        if self._subject_follows(in_clause=True):
            return [] if remark.anchor or clause.about_viewer else owners
        leads = clause.opener in (Role.AND, Role.BUT) or not self._said
        return owners if leads and self._subject_follows() else owners + self._things.subjects[-1:]

    def _give_up(self, remark: _Remark) -> None:
        if remark.anchor and not remark.anchor.is_placed:
            remark.anchor.traits |= remark.term.from_viewer  # "next to a canal", with no subject
        else:
            self._ignored.append(remark.term.words)

    def _subject_follows(self, in_clause: bool = False) -> bool:
        for before, part in zip([None, *self._rest], self._rest, strict=False):
            if in_clause and role_of(part) in _BREAKS:
                break
            if isinstance(part, Mention) and role_of(before) != Role.LINK:
                return True
        return False


def _share_place(listed: list[Mention]) -> None:
    """In "a bench and a bin on the left", both are on the left."""
    for keys in _PLACE_TRAITS:
        placed = [mention for mention in (listed[0], listed[-1]) if keys[0] in mention.traits]
        for mention in listed:
            if placed and keys[0] not in mention.traits and not mention.anchor:
                mention.traits |= {key: placed[0].traits[key] for key in keys}
                mention.both_sides |= placed[0].both_sides and "bearing_deg" in keys
