"""The English phrases for amounts, sizes, directions, distances and relations."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from locator.witness.nouns import Noun

Traits = Mapping[str, Any]  # fields of a SketchItem


class Role(Enum):
    NOUN = auto()
    UNKNOWN = auto()
    ADJECTIVE = auto()  # says nothing that a map holds
    FILLER = auto()
    OF = auto()
    A = auto()
    THE = auto()
    ANOTHER = auto()
    THE_OTHER = auto()
    ONE = auto()
    AMOUNT = auto()
    SIZE = auto()
    DIRECTION = auto()
    DISTANCE = auto()
    LINK = auto()  # a preposition
    IT = auto()
    THEM = auto()
    ME = auto()
    VIEWER = auto()  # the witness, as the subject of a clause
    HEADING = auto()
    NO = auto()
    UNSURE = auto()
    ALL = auto()
    AND = auto()
    OR = auto()
    WITH = auto()
    COMMA = auto()
    BUT = auto()
    STOP = auto()


PRONOUNS = (Role.IT, Role.THEM, Role.THE)  # THE where it stands alone: "beyond that"


@dataclass(frozen=True)
class Term:
    role: Role
    traits: Traits = field(default_factory=dict)  # of a link: what it says before "me"
    relation: str | None = None  # of a link, between two things
    from_viewer: Traits = field(default_factory=dict)  # of a link: its thing, after "I stood"
    both_sides: bool = False
    noun: Noun | None = None
    words: str = ""


def towards(bearing_deg: float, spread_deg: float = 23.0, from_north: bool = False) -> Traits:
    return {"bearing_deg": bearing_deg, "bearing_spread_deg": spread_deg, "from_north": from_north}


def away(distance_m: float, spread: float = 0.45) -> Traits:
    return {"distance_m": distance_m, "distance_spread": spread}


def amount(count: int, or_more: bool = False) -> Term:
    return Term(Role.AMOUNT, {"count": count, "or_more": or_more})


AHEAD, RIGHT, BEHIND, LEFT = towards(0, 25), towards(90, 25), towards(180, 25), towards(-90, 25)
UNDERFOOT, BESIDE, NEAR, FAR = away(2, 0.6), away(4, 0.6), away(8, 0.6), away(60, 0.45)

_POINTS = {"n": "north", "e": "east", "s": "south", "w": "west"}
# Applied first, to bring a phrase into a form that the rules know.
REWRITES: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"(?:to |on |at )?its (left|right)(?: hand)?(?: side)?", r"\1 of it"),
    (r"(?:to |on |at )?their (left|right)(?: hand)?(?: side)?", r"\1 of them"),
    (r"(?:a |an |the )?tree lined", "a row of trees along a"),
    (r"(?:a |an |the )?treeless", "no trees along a"),
    (r"(?:lined|bordered|edged|fringed) (?:with|by)", "with a row of"),
    (r"(?:surrounded by|full of|filled with|covered in|dotted with)", "with many"),
    (r"flanked by", "with on both sides of it"),
    (r"(?:left and (?:to |on )?(?:the |my |our )?right|right and left)", "both sides"),
    (r"at the lights", "at the traffic lights"),
    (r"out front", "in front of it"),
    (r"(?<=\w) \? no(?= [.,;!]|$)", " , none"),  # "Trees? No."
    (r"infront", "in front"),
    (r"(left|right)wards?", r"to the \1"),
    (r"(?:his|her) (left|right|rear|back)", r"my \1"),
    (r"(behind|of|beside|to|near|by|opposite) (?:him|her(?= [.,;]| and| was| were| an? |$))",
     r"\1 me"),
    (r"(?:immediate|near) (left|right)(?! of)", r"\1 close by"),
    (r"1 (?:on |to |at )?(?:either|each) side", "on both sides"),
    (r"(?:(?:was|were|is|are) )?(?:absent|nowhere to be seen|nowhere in sight)", ", none"),
    (r"(and|there(?: was| were| is| are)?|saw) like", r"\1"),
    (r"(?:no|not) (?:fewer|less) than", "at least"),
    (r"(?:no|not) more than|at most|up to(?= \d)", "about"),
    (r"single stor(?:e?y|ied)", "1 storey"),
    (r"(?:a )?couple (?:of )?100", "200"),
    (r"(?:a few|several) 100", "300"),
    (r"(?:at|on) (?:my|our) (1[0-2]|[1-9])(?= [.,;]| and|$)", r"at \1 oclock"),
    (r"(due|to the|facing) ([nesw])", lambda match: f"{match[1]} {_POINTS[match[2]]}"),
    (r"([ns])([ew])", lambda match: f"{_POINTS[match[1]]} {_POINTS[match[2]]}"),
)  # fmt: skip

_MY = r"(?:(?:on|to|at|towards?|from) )?(?:(?:the|my|our|your) )?"
_SIDE = r"(?: hand)?(?: side)?"
_BIT = r"(?:slightly|a bit|a little|a little bit|somewhat|half|diagonally) (?:off |over |across )?"
_BOTH = _MY + r"(?:both sides|either side|each side)"
_PERCEIVE = (
    r"(?:saw|see|seen|remember|recall|notice|noticed|spotted|think|believe|guess|had|have|know|"
    r"spot|suppose|reckon|make out|made out)"
)


def _link(relation: str, of_me: Traits, from_viewer: Traits) -> Term:
    return Term(Role.LINK, of_me, relation, from_viewer)


# The longest match wins, and among equals the first.
RULES: tuple[tuple[str, Term], ...] = (
    (r"[.;!?]", Term(Role.STOP)),
    (r"[,:]", Term(Role.COMMA)),
    (r"and|plus|as well as|along with", Term(Role.AND)),
    (r"or", Term(Role.OR)),
    (r"with|which had|that had", Term(Role.WITH)),
    (
        r"(?:nothing |anything |not much )?(?:but|except(?: for)?|apart from|other than|besides|"
        r"aside from|save for)|then|while|whereas|though|although|however|instead|because|when",
        Term(Role.BUT),
    ),
    (
        r"no|not|never|without|nor|neither|zero|(?:not |no )(?:a )?(?:single|1)|no sign of|"
        r"(?:free|devoid|empty|bare|lack|absence) of|lacking",
        Term(Role.NO),
    ),
    (
        r"(?:not (?:\w+ )?(?:sure|certain|remember|recall|know|say|tell)|unsure|no idea) "
        r"(?:if|whether|about)|(?:reminded me of|as big as|as tall as|the size of|shaped like)|"
        r"(?:picture|photo|painting|drawing|mural|poster|tattoo|logo|model)s? of|"
        r"(?:hardly|barely|scarcely) any|(?:almost|nearly) no|very few",
        Term(Role.UNSURE),
    ),
    (r"(?:all|both)(?: of them)?(?= (?:were|are|on|to|in|ahead|behind|at|near|close|far|quite)\b)",
     Term(Role.ALL)),
    (r"an?", Term(Role.A)),
    (r"the|that|this|those|these|my|our|his|her|its|their|said|the same", Term(Role.THE)),
    (r"another|a second|a third|other|more", Term(Role.ANOTHER)),
    (r"the (?:other|second|third|last|rest)s?", Term(Role.THE_OTHER)),
    (r"ones", Term(Role.ONE)),
    (r"of", Term(Role.OF)),
    (r"it|which", Term(Role.IT)),
    (r"them", Term(Role.THEM)),
    (r"me|us|you|where (?:i|we) (?:was|were|stood|sat|am)", Term(Role.ME)),
    (rf"(?:i|we|you)(?: could| can| also| do)? {_PERCEIVE}(?: that)?", Term(Role.FILLER)),
    (r"(?:i|we)(?: (?:had |just )?left)?|standing|sitting|walking|waiting|driving|looking",
     Term(Role.VIEWER)),
    (r"none(?: at all)?", amount(0)),
    (r"single|lone|solitary", amount(1)),
    (r"(?:a )?(?:couple|pair)(?: of)?|both|twin", amount(2)),
    (r"(?:a )?trio(?: of)?", amount(3)),
    (r"some|multiple|various", amount(2, True)),
    (
        r"(?:quite )?(?:a )?few|several|(?:a )?(?:handful|number|bunch|group|cluster|clump|"
        r"rows?|lines?|string|series|stand|terrace|avenue) of",
        amount(3, True),
    ),
    (r"many|numerous|countless|(?:a )?(?:lots?|loads?|plenty|tons|masses) of", amount(5, True)),
    (r"dozens(?: of)?|hundreds of", amount(12, True)),
    (
        r"big|bigger|biggest|large|larger|largest|huge|massive|enormous|giant|vast|tall|taller|"
        r"tallest|towering|imposing|multi stor(?:e?y|ied)|high",
        Term(Role.SIZE, {"size": "large"}),
    ),
    (r"small|smaller|smallest|little|tiny|low|lower|short|shorter|low rise|squat",
     Term(Role.SIZE, {"size": "small"})),
    (
        r"red|white|black|grey|gray|brown|yellow|blue|green|orange|pink|dark|pale|old|new|modern|"
        r"young|wide|narrow|long|busy|quiet|bare|leafy|wooden|brick|stone|glass|metal|concrete|"
        r"turn(?:ed|ing)? (?:to the )?(?:left|right)|(?:no|any) (?:one|body)|at 1 point|1 way|"
        r"\d+ (?:lanes?|am|pm|minutes?|seconds?|hours?|years?|days?|weeks?)(?: ago)?|"
        r"(?:number|route|line) \d+|\d+ : \d+|(?:a|\d+) blocks?|light (?:rain|blue|grey|green)|"
        r"(?:was|getting|still) light|to park|(?:medium|mid|average)(?: sized?)?|"
        r"(?:could|can) not (?:miss|help but \w+|help noticing)",
        Term(Role.ADJECTIVE),
    ),
    (rf"{_BOTH} of", Term(Role.LINK, LEFT, "left_of", NEAR, both_sides=True)),
    (_BOTH, Term(Role.DIRECTION, LEFT, both_sides=True)),
    (rf"{_MY}left{_SIDE} of", _link("left_of", LEFT, RIGHT)),
    (rf"{_MY}right{_SIDE} of", _link("right_of", RIGHT, LEFT)),
    (rf"{_BIT}{_MY}left{_SIDE}", Term(Role.DIRECTION, towards(-40))),
    (rf"{_BIT}{_MY}right{_SIDE}", Term(Role.DIRECTION, towards(40))),
    (
        r"right(?= (?:next|in|behind|beside|by|ahead|there|here|at|across|opposite|outside|under|"
        r"near|up|after|before|on|over|against|now|away|where|along|down|to)\b)|all right",
        Term(Role.FILLER),
    ),
    (r"over (?:my|our|your) left shoulder", Term(Role.DIRECTION, towards(-135))),
    (r"over (?:my|our|your) right shoulder", Term(Role.DIRECTION, towards(135))),
    (rf"(?:{_MY}|(?:on|at) the far )left{_SIDE}", Term(Role.DIRECTION, LEFT)),
    (rf"(?:{_MY}|(?:on|at) the far )right{_SIDE}", Term(Role.DIRECTION, RIGHT)),
    (r"(?:straight|dead|directly) (?:ahead|on|in front)(?: of (?:me|us|you))?",
     Term(Role.DIRECTION, towards(0, 14))),
    (
        rf"(?:up )?ahead|(?:in |{_MY})front|forwards?|in the (?:middle|centre|center)|"
        r"in (?:my|our) face",
        Term(Role.DIRECTION, AHEAD),
    ),
    (rf"(?:in |{_MY})(?:rear|back)|backwards?|turn(?:ed|ing)? a?round|"
     r"(?:in )?the (?:opposite|other) direction|over (?:my|our) shoulder",
     Term(Role.DIRECTION, BEHIND)),
    (r"(?:in front|ahead) of|before", _link("in_front_of", AHEAD, NEAR)),
    (r"behind|(?:in|at the) back of", _link("behind", BEHIND, NEAR)),
    (r"beyond|(?:just|further) past|after", _link("behind", {}, NEAR)),
    (r"across|(?:on |at )?the (?:other|far|opposite) (?:side|bank) of", _link("behind", {}, NEAR)),
    (r"opposite(?: to)?|across from", _link("opposite", AHEAD, AHEAD)),
    (r"on the (?:other|opposite)(?: side)?(?! (?:side|bank))",
     Term(Role.LINK, relation="opposite")),
    (r"facing|faced|(?:looking|looked|staring) (?:at|towards?)|towards?|approaching|overlooking",
     _link("near", AHEAD, AHEAD)),
    (r"(?:with )?(?:my|our) backs? (?:was |were )?to", _link("near", BEHIND, BEHIND)),
    (r"next (?:door )?to|beside|alongside|adjacent to|against|under|underneath|beneath|below|above",
     _link("near", BESIDE, BESIDE)),
    (r"near(?: to)?|close to|not far from", _link("near", NEAR, NEAR)),
    (
        r"by|at|outside(?: of)?|between|among|around|past|lining|surrounding|flanking|flanked|"
        r"(?:at|on|by) the (?:edge|side|end|corner|foot) of",
        _link("near", {}, NEAR),
    ),
    (r"on|in|along|down|up|over|through|crossing|spanning|in the (?:middle|centre|center) of",
     _link("near", {}, UNDERFOOT)),
    (r"(?:very|really) (?:close|near)(?: by| to (?:me|us))?|within reach|at (?:my|our) feet|"
     r"(?:at|within) (?:an )?arms? (?:length|reach)",
     Term(Role.DISTANCE, BESIDE)),
    (
        r"close(?: by| up)?|closer|near ?by|nearer|in the foreground|"
        r"not (?:very |too |that |so )?far(?: away| off)?|a few (?:steps|paces|feet|met(?:er|re)s)"
        r"(?: away)?",
        Term(Role.DISTANCE, NEAR),
    ),
    (
        r"(?:a (?:bit|little) )?(?:further|farther)(?: (?:along|on|away|off|back|down|up|out))?|"
        r"(?:some|a short) (?:distance|way)(?: away| off)?|"
        r"(?:in the|at (?:a )?) ?(?:middle|medium|mid|moderate) (?:distance|range)|"
        r"a stones? throw(?: away)?",
        Term(Role.DISTANCE, away(35, 0.6)),
    ),
    (
        r"far(?: away| off)?|faraway|distant|(?:in|into|at) (?:the|a) (?:far )?distance|"
        r"in the background|on the horizon|way (?:over|off|out)|at the far end|"
        r"a (?:long|good) way(?: away| off)?",
        Term(Role.DISTANCE, FAR),
    ),
    (
        r"in the street|on 1 side|(?:looked|looks|something|seemed) like|some (?:kind|sort) of|"
        r"(?:kind|sort|type|patch|stretch|strip|bit|piece|area|expanse|set|view) of|"
        r"in a (?:line|row)|at all|in (?:sight|view)|all a?round|at least|of course|in total|"
        r"side by side|(?:facing |faced |next to )?each other|nearest|closest|"
        r"there|here|was|were|is|are|be|been|am|had|has|have|did|do|does|could|can|would|"
        rf"{_PERCEIVE}|stood|stands?|sat|ran|runs?|running|lay|to|from|off|away|also|too|very|"
        r"quite|really|rather|fairly|pretty|maybe|perhaps|probably|possibly|about|roughly|"
        r"approximately|just|only|any|anywhere|everywhere|somewhere|directly|immediately|"
        r"straight|all|they|what|where|so|as|for|well|visible|exactly|definitely|either|again",
        Term(Role.FILLER),
    ),
)  # fmt: skip
