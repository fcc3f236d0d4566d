"""Deciding which mention each direction, distance, relation and negation belongs to."""

from dataclasses import dataclass, field, replace

from gisdata.classes import CLASSES
from locator.witness.mentions import Mention
from locator.witness.wording import Role, Term, Traits, towards

Part = Term | Mention

_BREAKS = (Role.COMMA, Role.AND, Role.OR, Role.WITH, Role.BUT)
_PLACE_TRAITS = (
    ("bearing_deg", "bearing_spread_deg", "from_north"),
    ("distance_m", "distance_spread"),
)


@dataclass(frozen=True)
class _Remark:
    """Something said of a mention, which may come before or after it."""

    term: Term
    anchor: Mention | None = None

    @property
    def traits(self) -> Traits:
        return {"relation": self.term.relation} if self.anchor else self.term.traits

    def fits(self, mention: Mention) -> bool:
        unsaid = all(mention.traits.get(key, value) == value for key, value in self.traits.items())
        return mention is not self.anchor and unsaid and not (self.anchor and mention.anchor)

    def apply(self, mention: Mention) -> None:
        mention.traits |= self.traits
        mention.anchor = self.anchor or mention.anchor
        mention.both_sides |= self.term.both_sides


@dataclass
class _Clause:
    opener: Role = Role.STOP
    subject: Mention | None = None
    latest: Mention | None = None  # the subject, or the object of a preposition after it
    about_viewer: bool = False
    about_all: bool = False


@dataclass
class Reader:
    """Reads sentences in order, and keeps one mention for each thing."""

    ignored: list[str]
    mentions: list[Mention] = field(default_factory=list)
    heading_deg: float | None = None
    _subjects: list[Mention] = field(default_factory=list)

    def read_sentence(self, parts: list[Part]) -> None:
        self._rest, self._clause = _joined_directions(parts), _Clause()
        self._waiting: list[_Remark] = []
        self._first_subject = len(self._subjects)
        self._negated = self._unsure = False
        lists: list[list[Mention]] = []  # mentions with only "and" or commas between them
        listing = False
        while self._rest:
            part = self._rest.pop(0)
            if isinstance(part, Mention):
                subject = self._read_subject(part)
                if listing and subject.class_name:
                    lists[-1].append(subject)
                    if self._clause.opener in (Role.AND, Role.OR):
                        self._lists_closed.add(subject)
                else:
                    lists.append([subject])
                listing = True
            else:
                listing &= part.role in (Role.COMMA, Role.AND, Role.OR)
                self._read_term(part)
        for remark in self._waiting:
            self._give_up(remark)
        for listed in lists:
            if listed[-1] in self._lists_closed:
                _share_place(listed)

    _lists_closed: set[Mention] = field(default_factory=set)

    def _read_term(self, term: Term) -> None:
        if term.role in _BREAKS:
            self._open_clause(term)
        elif term.role == Role.NO:
            self._read_negation(term)
        elif term.role == Role.UNSURE:
            self._unsure = True
            self.ignored.append(term.words)
        elif term.role == Role.VIEWER:
            self._clause.about_viewer = True
        elif term.role == Role.ALL:
            self._clause.about_all = True
        elif term.role == Role.HEADING:
            self.heading_deg = term.traits["bearing_deg"]
            self._clause.about_viewer = True
        elif term.role == Role.LINK:
            self._read_link(term)
        elif (
            term.role == Role.DISTANCE and self._next_role() == Role.LINK and self._link_has_thing()
        ):
            self.ignored.append(term.words)  # "10 m to its left" is not from the viewer
        elif term.role in (Role.DIRECTION, Role.DISTANCE, Role.SIZE):
            self._place(_Remark(term))
        elif term.words == "like" and self._clause.opener == Role.COMMA and self._said():
            self._unsure = True  # "trees, like a park"

    def _open_clause(self, term: Term) -> None:
        following = self._rest[0] if self._rest else None
        is_bare = isinstance(following, Mention) and following.roles <= {Role.NOUN}
        # "No trees, benches or bins" goes on denying; "no trees, just houses" does not.
        goes_on = term.role == Role.OR or (
            is_bare and term.role == Role.COMMA and any(_role(p) == Role.OR for p in self._rest)
        )
        self._negated &= goes_on
        self._unsure &= goes_on
        self._clause = _Clause(term.role)

    def _read_negation(self, term: Term) -> None:
        following = self._rest[0] if self._rest else None
        denies_place = (Role.DIRECTION, Role.DISTANCE, Role.SIZE)
        if isinstance(following, Term) and following.role in denies_place:
            self.ignored.append(f"{term.words} {self._rest.pop(0).words}")
        else:
            self._negated = True

    def _read_subject(self, mention: Mention) -> Mention:
        if self._negated and Role.THE not in mention.roles:
            mention.traits |= {"count": 0, "or_more": False}
        elif self._negated or self._unsure:
            mention.dropped = True
        if self._unsure:
            mention.dropped = True
        mention = self._resolved(mention)
        said = self._said()
        if self._clause.opener == Role.WITH and said and not self._clause.subject:
            self._companions[mention] = said[-1]
        for remark in self._waiting:
            if remark.fits(mention):
                remark.apply(mention)
            else:
                self._give_up(remark)
        self._waiting = []
        self._clause.subject = self._clause.latest = mention
        self._subjects.append(mention)
        return mention

    _companions: dict[Mention, Mention] = field(default_factory=dict)

    def finish(self) -> list[Mention]:
        """The mentions. What came "with" another and has no place of its own is near it."""
        for mention, host in self._companions.items():
            if not mention.traits.keys() & {"bearing_deg", "distance_m", "relation"}:
                _Remark(Term(Role.LINK, relation="near"), host).apply(mention)
        return self.mentions

    def _read_link(self, link: Term) -> None:
        following = self._rest[0] if self._rest else None
        role = self._next_role()
        anchor: Mention | None = None
        if isinstance(following, Mention):
            self._rest.pop(0)
            anchor = self._clause.latest = self._resolved(following)
        elif (
            role in (Role.IT, Role.THEM, Role.THE)
            or link.relation
            and not link.traits
            and role != Role.ME
        ):
            anchor = self._antecedent(plural=role == Role.THEM)
            if role not in (Role.IT, Role.THEM, Role.THE) and link.relation == "near":
                anchor = None
        if anchor is None:
            if link.traits:
                self._place(_Remark(link))
        elif self._clause.about_viewer and not self._clause.subject:
            anchor.traits = {**link.from_viewer, **anchor.traits}
            self._subjects.append(anchor)
        elif link.relation in ("left_of", "right_of") and is_ground(anchor):
            self._place(_Remark(link))  # the left of the street is the viewer's left
        else:
            self._place(_Remark(link, anchor))

    def _link_has_thing(self) -> bool:
        following = self._rest[1] if len(self._rest) > 1 else None
        if isinstance(following, Mention):
            return following.class_name is not None and not is_ground(following)
        return _role(following) in (Role.IT, Role.THEM)

    def _antecedent(self, plural: bool) -> Mention | None:
        """What "it" or "them" means: the latest such subject, but not the one being placed."""
        placed = self._clause.subject
        if placed is None and not self._subject_follows(in_clause=False):
            placed = next(reversed(self._subjects), None)
        earlier = [
            m for m in [*self.mentions, *self._subjects] if m is not placed and not m.dropped
        ]
        earlier = [m for m in earlier if m.traits.get("count") != 0]
        agreeing = [m for m in earlier if m.is_plural == plural]
        return next(reversed(agreeing or earlier), None)

    def _place(self, remark: _Remark) -> None:
        clause, said = self._clause, self._said()
        if clause.about_all:
            for mention in filter(remark.fits, said or self._subjects[-1:]):
                remark.apply(mention)
            return
        owners = [clause.subject, clause.latest]
        if clause.latest and not remark.anchor and not is_ground(clause.latest):
            owners = owners[::-1] if clause.latest.class_name else owners
        if not clause.subject and not self._subject_follows(in_clause=True):
            leads = clause.opener in (Role.AND, Role.BUT) or not said
            if not (leads and self._subject_follows(in_clause=False)):
                owners += self._subjects[-1:]
        elif not clause.subject and (remark.anchor or clause.about_viewer):
            owners = []
        for owner in owners:
            if owner and remark.fits(owner):
                remark.apply(owner)
                return
        if self._subject_follows(in_clause=False):
            self._waiting.append(remark)
        elif said and said[-1].is_plural and "bearing_deg" in remark.traits:
            # "Trees ahead and behind" are two groups.
            self.mentions.append(replace(said[-1], traits={**said[-1].traits, **remark.traits}))
        else:
            self._give_up(remark)

    def _give_up(self, remark: _Remark) -> None:
        if remark.anchor and not remark.anchor.traits.keys() & {"bearing_deg", "distance_m"}:
            remark.anchor.traits |= remark.term.from_viewer  # "next to a canal", with no subject
        else:
            self.ignored.append(remark.term.words)

    def _resolved(self, mention: Mention) -> Mention:
        """The earlier mention of the same thing, or else this one, now recorded."""
        if mention.noun is None:
            source = next((m for m in reversed(self._subjects) if m.class_name), None)
            if source is None or source.noun is None:
                mention.dropped = True
            elif self._takes_from(source, mention):
                return source
            else:
                mention.noun = replace(source.noun, plural=False)
        elif Role.THE in mention.roles and mention.class_name and not mention.dropped:
            for earlier in reversed(self.mentions):
                if self._is_same(earlier, mention):
                    if Role.AMOUNT in mention.roles and Role.OF in mention.roles:
                        self._takes_from(earlier, mention)
                        break
                    earlier.traits = mention.traits | earlier.traits
                    return earlier
        self.mentions.append(mention)
        return mention

    def _takes_from(self, group: Mention, mention: Mention) -> bool:
        """Count "one on the left" out of its group. True if it only gives the group's number."""
        if (
            mention.roles & {Role.ANOTHER, Role.A}
            or "bearing_deg" in group.traits
            and ("count" in group.traits and not mention.roles & {Role.OF, Role.THE_OTHER})
        ):
            if Role.THE_OTHER not in mention.roles:
                return False
        is_placed = self._next_role() in (Role.DIRECTION, Role.DISTANCE, Role.LINK) or self._waiting
        if not is_placed and mention.noun is None and Role.AMOUNT in mention.roles:
            if "count" not in group.traits or group.traits["or_more"]:
                group.traits |= mention.traits
                return True
        whole = self._wholes.get(group, group)
        if not whole.dropped and (whole.is_plural or whole is not group):
            if "bearing_deg" not in whole.traits or Role.OF in mention.roles:
                left = whole.traits.get("count", 2) - mention.traits.get("count", 1)
                whole.traits |= {
                    "count": max(left, 1),
                    "or_more": whole.traits.get("or_more", False),
                }
                whole.dropped = left < 1
                whole.words = ""
                self._wholes[mention] = whole
        return False

    _wholes: dict[Mention, Mention] = field(default_factory=dict)

    def _is_same(self, earlier: Mention, mention: Mention) -> bool:
        if earlier.class_name != mention.class_name or earlier.traits.get("count") == 0:
            return False
        assert earlier.noun and mention.noun
        following = self._rest[0] if self._rest else None
        said = dict(mention.traits)
        if isinstance(following, Term) and following.role == Role.DIRECTION:
            said |= following.traits
        return (
            mention.noun.kind in (None, earlier.noun.kind)
            and (earlier.is_plural or not mention.is_plural)
            and all(
                earlier.traits.get(key, said[key]) == said[key]
                for key in said.keys() & {"size", "bearing_deg"}
            )
        )

    def _said(self) -> list[Mention]:
        return self._subjects[self._first_subject :]

    def _next_role(self) -> Role | None:
        return _role(self._rest[0]) if self._rest else None

    def _subject_follows(self, in_clause: bool) -> bool:
        before = None
        for part in self._rest:
            if isinstance(part, Mention) and before != Role.LINK:
                return True
            if isinstance(part, Mention) and self._is_bare_link(before):
                return True
            before = _role(part)
            if in_clause and before in _BREAKS:
                break
        return False

    def _is_bare_link(self, role: Role | None) -> bool:
        return False


def is_ground(mention: Mention) -> bool:
    """Whether the thing spreads around the viewer, so that it gives others no direction."""
    return mention.class_name is not None and CLASSES[mention.class_name].height_m == 0


def _role(part: Part | None) -> Role | None:
    return part.role if isinstance(part, Term) else None


def _share_place(listed: list[Mention]) -> None:
    """In "a bench and a bin on the left", both are on the left."""
    for keys in _PLACE_TRAITS:
        placed = [mention for mention in (listed[0], listed[-1]) if keys[0] in mention.traits]
        for mention in listed:
            if placed and keys[0] not in mention.traits and not mention.anchor:
                mention.traits |= {key: placed[0].traits[key] for key in keys}
                mention.both_sides |= placed[0].both_sides


def _joined_directions(parts: list[Part]) -> list[Part]:
    """Make one direction of "behind me" and of "ahead and to the left"."""
    joined: list[Part] = []
    for at, part in enumerate(parts):
        after = parts[at + 1] if at + 1 < len(parts) else None
        if isinstance(part, Term) and part.role == Role.LINK and "bearing_deg" in part.traits:
            if not isinstance(after, Mention) and _role(after) not in (
                Role.IT,
                Role.THEM,
                Role.THE,
            ):
                part = replace(part, role=Role.DIRECTION)
        if _role(part) == Role.ME and joined and _role(joined[-1]) == Role.DIRECTION:
            continue
        gap = int(bool(joined) and _role(joined[-1]) in (Role.AND, Role.COMMA))
        first = joined[-1 - gap] if len(joined) > gap else None
        starts_clause = gap and isinstance(after, Mention) and isinstance(parts[0], Mention)
        if isinstance(first, Term) and isinstance(part, Term) and not starts_clause:
            if diagonal := _diagonal(first, part):
                joined[-1 - gap :] = [diagonal]
                continue
        joined.append(part)
    return joined


def _diagonal(first: Term, second: Term) -> Term | None:
    if any(t.role != Role.DIRECTION or t.traits["from_north"] for t in (first, second)):
        return None
    along, side = sorted((first, second), key=lambda term: term.traits["bearing_deg"] % 180)
    along_deg, side_deg = along.traits["bearing_deg"], side.traits["bearing_deg"]
    if along_deg % 180 or not side_deg % 180:
        return None
    bearing_deg = side_deg / 2 if along_deg == 0 else (180 - side_deg / 2 + 180) % 360 - 180
    return replace(side, traits=towards(bearing_deg), words=f"{first.words} {second.words}")
