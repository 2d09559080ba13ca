"""Finds what has no parser: the addresses, placeholders and codes in prose.

Every repeat here is bounded, possessive or stopped by its own opening character, so matching takes linear time.
"""

import re
from collections.abc import Iterator

from ..marked import Span
from .marks import MARKS, Place, kind_of, place
from .words import GLUED, LETTER, Pattern

START, END = f"(?<!{LETTER})", f"(?!{LETTER})"

BRACES = rf"""\$?\{{\{{\{{?[^{{}}{MARKS}]*+\}}\}}\}}?
    | \$\{{[^{{}}{MARKS}]*+\}}
    | [%\#]?\{{[ ]?[^{{}}\s{MARKS}]*+[ ]?\}}
    | \{{[ ]?\w++(?:[ ]?,[ ]?(?:number|date|time|spellout|ordinal|duration)\b|:[ ](?=[<>^\d.,]))[^{{}}{MARKS}]*+\}}"""
FLAGS = r"(?:\d++\$|\(\w++\))?[-+\#']*+(?:\d++|\*)?(?:\.(?:\d++|\*))?(?:ll?|hh?|[zjtL])?"
PRINTF = rf"""(?<![\d.,])(?:\d++(?:[.,]\d++)?[ ]?)?%% | (?<!\d)%(?!(?<=\d[ ]%)-?\p{{L}}{{3}}|-\p{{L}}{{3}})(?:
    [A-Za-z_]{{3,}}+% | {FLAGS}(?:[diufg](?:[a-z]{{1,2}}{END})? | [sxXeEGFcrpoSqvmn@] | <PRI\w++>)
    | L?[1-9](?!\d) | %)"""
VARIABLE = rf"""{START}\$(?:[A-Za-z_]\w*+\$? | [@*?\#]) | \$\w*+\([^(){MARKS}]*+\)
    | \[\[[\w. ]++\]\] | \[[A-Z][A-Z_ ]{{2,30}}+\](?![(\[])
    | <%=[^<>{MARKS}]*+> | <\?=[^<>{MARKS}]*+> | (?<!\S):[a-z][a-z_]++:?"""
STATEMENT = rf"""\{{%[^{{}}{MARKS}]*+\}} | \{{\#[^{{}}{MARKS}]*\#\}}
    | \{{\{{[\#/^][^{{}}{MARKS}]*+\}}\}} | \{{\{{else\}}\}}"""

URL_REST = rf"""(?:{LETTER}|{BRACES}|[-.~:/?\#\[\]@!$&'*+,;=%|](?<!\](?=\())|\([^\s<>(){MARKS}]*+\)
    |(?<=[/=\#_])[{GLUED}]++)+(?<![.,;:!?'*\]])"""
URL = rf"{START}(?i:[a-z][a-z\d+]{{1,11}}://|mailto:|www\.){URL_REST}"
EMAIL = rf"{START}{LETTER}(?:{LETTER}|[.+'-]){{0,63}}+@(?:{LETTER}|-)++(?:\.(?:{LETTER}|-)++)*+"
HANDLE = (
    rf"(?<!{LETTER}|[&\#@])(?:@(?=\w)|\#(?=\d*+[^\W\d])){LETTER}++(?:[.-]{LETTER}++){{0,8}} | (?<!\S)[@\#][{GLUED}]\w*+"
)
NAME = rf"(?:{LETTER}|{BRACES}|[-.+~*@%$]){{1,255}}+"  # of a file or a folder
PATH_REST = rf"(?=[A-Za-z_.{{$%])(?:{LETTER}|{BRACES}|[-.+~*@%$/])+(?<![.*])"
PATH = rf"""(?<!{LETTER}|[/.<)\]}}%])(?:~|\.\.?)?/{PATH_REST}
    | (?<![^\s(])(?:[\w.-]{{1,63}}+/){{2,12}}+(?!\w)
    | (?:{START}[A-Z]:|(?<!\S)\\|%\w++%)\\(?:{NAME}(?:[ ][A-Z(][\w()]*+){{0,2}}\\){{0,40}}+(?:{LETTER}|[-.](?=\w))*+"""
DOTTED = rf"""(?<!{LETTER}|[.-])(?:
      (?:[\w.-]{{1,63}}+/){{0,12}}(?=[\d-]*+[^\W\d])(?:{LETTER}|-){{1,63}}+(?:\.(?:{LETTER}|-){{1,63}}){{0,8}}
        \.(?:(?<=\w\w\.)[a-z][a-z\d_]++|[a-z]{{3,}}+|(?<=[a-z_]{{3}}\.)[cho]|(?<=[A-Z]{{2}}\.)[A-Z]{{2,}}+){END}
        (?::\d++)?(?:(?=[/?]\w){URL_REST}|\(\))?
    | (?<!\S)\*?\.(?:[a-z][a-z\d_]++|NET){END})"""

OPTION = rf"(?<![^\s\[(|'\"“„«»‘`])(?:--[a-z][a-z\d-]*+(?:=[\w/.:-]*\w)? | -[A-Za-z]{END}(?!-))"
IDENTIFIER = rf"""{START}(?:
      (?=_*+[^\W_])(?=[^\W_]++_++[^\W_]|__|_[^\W_]++(?!_)){LETTER}++ | [a-z]{{2,}}+[A-Z][A-Za-z\d]++
    | [A-Za-z]{LETTER}*+(?=\(\)|::\w|->\w|<[A-Z]\w*+>(?!\w)) | [A-Za-z](?=\+\+|\#{END})
    )(?:(?:\.|::|->)[A-Za-z_]{LETTER}*+){{0,8}}+(?:\(\)|<\w++>|\+\+|\#)?
    | {START}(?![A-Z]&[A-Z]{END})[A-Z]{{1,4}}&[A-Z]{{1,4}}{END}"""
OPERAND = rf"(?:\d++(?![.,]\d)|[a-z]){END}"
FORMULA = rf"""{START}(?<!\d[.,]|['’])(?:[A-Za-z\d_]++(?:(?:[<>!=]=|[<>=^])-?[A-Za-z\d_]++){{1,8}}{END}
    | {OPERAND}(?:[ ]?[<>=+*×≤≥≠]=?[ ]?{OPERAND}){{1,8}})"""
PHONE = r"(?<![\w+])\+\d{1,3}(?:[ -]\(?\d{1,8}+\)?){2,6}+(?<=\d)(?![.,]\d)"
MIXED = r"(?:[A-Za-z]++\d|\d++[A-Za-z]++\d|\d++[A-Z]++(?![a-z]))[A-Za-z\d]*+"  # letters and digits, but not "21st"
PIECE = rf"(?:{MIXED}|[A-Z]++|\d++){END}"
CODE = rf"""{START}(?<!\d[.,:])(?=[A-Z\d\u2011_/-]{{0,40}}[A-Za-z]|\d++[A-Za-z])(?=[A-Za-z\u2011_/-]{{0,40}}+\d)
    {PIECE}(?:(?:[-\u2011_/]|[.:](?=\d)){PIECE}){{0,15}}+"""
DIGITS = rf"""{START}(?<!\d[.,-])(?:
      (?!\d\d?\.\d\d?\.(?:19|20)?\d\d(?![.\d]\d)|[1-9]\d?\d?(?:\.\d\d\d){{2}}(?!\.\d\d?\b))\d++(?:\.\d++){{2,8}}(?::\d++)?
    | \d++(?:-\d++){{2,8}} | \d{{3}}-\d{{4}}(?<![12][09]\d\d|00)
    | \d{{13,}}+ | \p{{AHex}}{{8}}(?:-\p{{AHex}}{{4,12}}){{4}}
    ){END}"""
# A quantity with its unit, and a word with a number in it, only look like codes.
NO_CODE = Pattern(
    r"""\d+(?:-\d+)? (?: [KMGTP]i?B | [KMG]?HZ | [AP]M | ST|ND|RD|TH|S | [KCM]?M|[KM]?G(?<!^[2-6]G)|[KMG]?W | BN?|[VCF]
        | -(?:YEARS?|MONTH|WEEK|DAY|HOUR|MINUTE|J[AÄ]HRIG)\b.* )
    | (?:US|EUR|USD|GBP|CHF|Rs|No|Nr)[\d.]+ | \d+[A-Za-z]{1,2}/[A-Za-z] | \d{1,2}h\d\d | \d+(?:[.:]\d+)?[ap]m\b.*
    | [\d.]+(?:ft|[kc]?m)\d+(?:in)? | \d*[kc]?m[23] | \d+x\d+m | [1-4]Q | Q[1-4]"""
)
BRAND = rf"{START}(?:[A-Z]?[a-z]++[A-Z][a-z][A-Za-z]*+|[a-z]++[A-Z]{{2,}}+){END}"  # PayPal, iPhone, iOS

PROSE = Pattern(
    rf"""(?P<statement>{STATEMENT} | (?<![\w:]\\\w*)(?:\\[nrt])++(?![a-z]++\\))
    | (?P<placeholder>(?:(?<!\S)(?:0x|--?|\#|v)(?=[%{{]))?(?:{BRACES}|{PRINTF}|{VARIABLE})(?:/{PATH_REST})?)
    | (?P<address>{URL}|{EMAIL}|{HANDLE}|{PATH}|{DOTTED})
    | (?P<code>{OPTION}|{IDENTIFIER}|{FORMULA}|{PHONE}|{DIGITS}|(?P<mixed>{CODE}))
    | (?P<name>{BRAND})
    | (?P<symbol>(?<![^ ])(?:&|(?P<sign>[+=<>*\#~^|&]{{1,3}}))(?![^ ]))
    | (?P<access_key>(?<!&|[A-Z](?=&[A-Z]))&(?=\p{{L}})(?!\w{{1,32}};))"""
)
# Every span above has one of these, which are far quicker to look for.
SIGN = re.compile(
    r"""[-{%$@#/\\_<>=^&~\[+*×≤≥≠.:(A-Z\d](?: (?<=[^-.:(A-Z\d]) | (?<=[.:])\w | (?<=\()\) | (?<=[a-z][A-Z])
    | (?<=-)(?:[\d-]|(?<!\w-)[A-Za-z]) | (?<=[A-Za-z\u2011]\d) | (?<=\d)(?:[A-Za-z]|[-\u2011][A-Z]|\d{12}) )""",
    re.VERBOSE,
)

ENCLOSING = "'\"`‘’“”„«»()[]"
QUANTITY = Pattern(
    r"""^%[^%{]*[difuegn](?:%%|[a-z]{1,2})?$ | ^[\d., ]+%%$ | :[^{}]*[df%]\} | ,[ ]?number
    | (?:\b|_)(?i:n|count|num|number|total|limit|min|max)(?:\b|_)"""
)
UNNAMED_PLACEHOLDER = Pattern(r"\{(?:[:!][^{}]*)?\} | (?<!%)%(?![%{(]|\d+\$|[A-Za-z_]{3,}%|L?[1-9](?![\d.a-z])|n|$)")


def prose_spans(text: str) -> Iterator[Place]:
    if not SIGN.search(text):
        return
    for match in PROSE.finditer(text):
        if match["statement"]:  # what lies on either side may belong to different branches, or lines
            yield place(text, match.start(), match.end(), "break", kind="placeholder")
        elif match["sign"] or match["access_key"]:  # such as the "&" of a menu's "&Open"
            yield place(text, match.start(), match.end(), "point", kind="symbol" if match["sign"] else "markup")
        elif not match["mixed"] or is_code(match[0]):
            yield place(text, match.start(), match.end(), kind=match.lastgroup)


def is_code(text: str) -> bool:
    has_both = any(map(str.isalpha, text)) and any(map(str.isdigit, text))
    return has_both and not (len(text) < 40 and NO_CODE.fullmatch(text))


def is_filled_in_order(span: Span) -> bool:
    """`%s` and `{}` take their values by position, so a translation may not swap them."""
    return kind_of(span) == "placeholder" and UNNAMED_PLACEHOLDER.search(span.text) is not None


def is_quantity(span: Span) -> bool:
    """`%d`, `{price:.2f}` or `{count}`, by its format or its name."""
    return kind_of(span) in ("placeholder", "given") and QUANTITY.search(span.text[:100].strip(ENCLOSING)) is not None
