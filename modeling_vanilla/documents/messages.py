"""A program's messages, in which braces, tags and percent signs mean something that no file format can escape."""

import re
from collections import Counter
from dataclasses import replace

from ..translation.marked import Part, text_of
from ..translation.results import Finding, Translation

TAG_START = re.compile(r"<(?:/?[A-Za-z][\w:-]*|[!?/])")
ICU_QUOTE = re.compile(r"(?<=\w)'(?=\{)")  # French "d'{name}" would quote the brace
BRACES = str.maketrans("{}", "()")
DIRECTIVE = re.compile(
    r"%(?:%|(?:\d+\$|\([^()]*\))?[-+#0']*(?:\d+|\*)?(?:\.(?:\d+|\*))?[hlLqjzt]*(?:<\w+>|[A-Za-z@]))?"
)


def as_message(source: tuple[Part, ...], translation: Translation) -> Translation:
    """Without any syntax that the model made up. If that cannot be told from the message's own, the source stays."""
    if translation.origin == "memory" or not any(sign in translation.text for sign in "{}<"):
        return translation
    original = text_of(source)

    def harmless(text: str) -> str:
        text = TAG_START.sub(lambda tag: tag[0] if tag[0] in original else "‹" + tag[0][1:], text)
        text = text if "{" in original or "}" in original else text.translate(BRACES)
        return text if "'{" in original else ICU_QUOTE.sub("’", text)

    parts = tuple(harmless(part) if isinstance(part, str) else part for part in translation.parts)
    if open_braces(text_of(parts)) != open_braces(original):
        return replace(translation, parts=source, findings=(Finding("empty", original),))
    return replace(translation, parts=parts)


def open_braces(text: str) -> tuple[int, int]:
    """How many braces are never opened, and how many are never closed."""
    unopened = depth = 0
    for brace in re.findall("[{}]", text):
        unopened += brace == "}" and not depth
        depth = depth + 1 if brace == "{" else max(0, depth - 1)
    return unopened, depth


def for_printf(source: str, translation: str) -> str:
    """Doubles each percent sign that starts none of the source's directives."""
    left = Counter(DIRECTIVE.findall(source))

    def checked(directive: re.Match[str]) -> str:
        left[directive[0]] -= 1
        is_own = directive[0] == "%%" or left[directive[0]] >= 0 or (directive[0] in source and "(" in directive[0])
        return directive[0] if is_own else "%" + directive[0]

    return DIRECTIVE.sub(checked, translation)
