"""A Word paragraph's runs as strings and spans, and as runs again.

Word starts a new run wherever someone typed or checked spelling, so runs count only where their format differs. The
commonest format is the paragraph's own, and each stretch in another is a pair of spans.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

from ..data.formats.xml_stream import Element, local_name
from ..translation.marked import Part, Role, Span
from .raised import raised_extent
from .xml_tree import XML_SPACE, legal

TEXT = {"t": None, "noBreakHyphen": "\u2011", "softHyphen": "", "lastRenderedPageBreak": ""}
PROPERTIES = {"pPr", "rPr", "sdtPr", "sdtEndPr", "smartTagPr", "customXmlPr"}
CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo", "sdt"}
BREAKS = {"br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "fldChar": "", "instrText": ""}
WORDS = {"sym", "fldSimple", "oMath", "oMathPara", "sdt", "object", "pgNum", "ruby"}
FILLED_BY_WORD = {"dataBinding", "date", "dropDownList", "comboBox", "checkbox", "citation"}
NO_FORMAT = {"lang", "noProof", "webHidden", "rPrChange"}
CODE_STYLE = re.compile("(?i:verbatim|preformatted)|Code(?![a-z])|^code$")


class Stretch(NamedTuple):
    text: str
    format: Element | None  # a run's `rPr`
    likeness: Hashable


Item = Stretch | list[Part]


@dataclass
class Wrapping:
    """What a span stands for. `format` is that of the text inside an opening one."""

    nodes: list[Element] = field(default_factory=list)
    format: Element | None = None
    holder: Element | None = None  # the element among or under the nodes that takes what is inside


def content_of(element: Element) -> list[Element]:
    return [node for node in element if local_name(node) not in PROPERTIES and local_name(node) != "proofErr"]


def properties_of(element: Element) -> Element | None:
    return element[0] if len(element) and local_name(element[0]) in PROPERTIES else None


def value_of(element: Element, name: str = "val") -> str:
    return element.get(element.tag.rpartition("}")[0] + "}" + name, "")


def is_code(properties: Element | None) -> bool:
    styles = () if properties is None else properties.iterchildren("{*}pStyle", "{*}rStyle")
    return any(CODE_STYLE.search(value_of(style)) for style in styles)


def single_runs(element: Element) -> Iterator[Element]:
    """Its content, in which a run that holds several things has become a run for each."""
    for node in content_of(element):
        yield node
        if local_name(node) == "r" and len(node) > 1 and any(local_name(x) not in TEXT for x in content_of(node)):
            for content in content_of(node)[1:]:
                node.addnext(run := new_run(node, properties_of(node)))
                run.append(content)
                yield (node := run)


def new_run(near: Element, format: Element | None) -> Element:
    run = near.makeelement(near.tag.rpartition("}")[0] + "}r")
    if format is not None:
        run.append(deepcopy(format))
    return run


def text_run(near: Element, format: Element | None, text: str) -> Element:
    run = new_run(near, format)
    run.append(content := run.makeelement(run.tag[:-1] + "t", {XML_SPACE: "preserve"}))
    content.text = re.sub(r"[\r\n\t]+", " ", legal(text))
    return run


def read(nodes: Sequence[Element]) -> tuple[Element | None, list[Part]]:
    """The commonest format, and the parts."""
    items = with_raised_whole(list(items_of(nodes)), nodes)
    stretches = [item for item in items if isinstance(item, Stretch)]
    lengths = Counter[Hashable]()
    for stretch in stretches:
        lengths[stretch.likeness] += len(stretch.text.strip())
    usual = max(stretches, key=lambda one: (lengths[one.likeness], not one.likeness), default=Stretch("", None, ()))
    parts: list[Part] = []
    current = usual.likeness
    for item in items:
        if isinstance(item, Stretch):
            likeness = item.likeness if item.text.strip() else current
        else:  # a bookmark may lie in the middle of a bold word
            likeness = current if isinstance(item[0], Span) and item[0].role == "point" else usual.likeness
        if current not in (likeness, usual.likeness):
            parts.append(Span("closing", data=Wrapping()))
        if isinstance(item, Stretch) and likeness not in (current, usual.likeness):
            parts.append(Span("opening", data=Wrapping(format=item.format)))
        current = likeness
        parts += [item.text] if isinstance(item, Stretch) else item
    if current != usual.likeness:
        parts.append(Span("closing", data=Wrapping()))
    return usual.format, parts


def with_raised_whole(items: list[Item], nodes: Sequence[Element]) -> list[Item]:
    """Each short superscript or subscript becomes a span. The ending of "1st" is only text."""
    blank = Stretch("", None, ())
    for index, item in enumerate(items):
        if not isinstance(item, Stretch) or " " in item.text or not is_raised(item.format):
            continue
        near = (items[index - 1] if index else blank, items[index + 1] if index + 1 < len(items) else blank)
        before, after = (one if isinstance(one, Stretch) and not is_raised(one.format) else blank for one in near)
        if item.text in ("st", "nd", "rd", "th") and before.text[-1:].isdigit():
            items[index] = before._replace(text=item.text)
            continue
        role, left, right = raised_extent(before.text, after.text)
        pieces = [
            before._replace(text=before.text[len(before.text) - left :]),
            item,
            after._replace(text=after.text[:right]),
        ]
        items[index] = [whole(role, [text_run(nodes[0], one.format, one.text) for one in pieces if one.text])]
        if left:
            items[index - 1] = before._replace(text=before.text[:-left])
        if right:
            items[index + 1] = after._replace(text=after.text[right:])
    return items


def is_raised(format: Element | None) -> bool:
    return format is not None and any(value_of(x) != "baseline" for x in format.iterchildren("{*}vertAlign"))


def items_of(nodes: Sequence[Element]) -> Iterator[Item]:
    index = 0
    while index < len(nodes):
        node, length = nodes[index], field_length(nodes, index)
        if length:
            yield field_parts(nodes[index : index + length])
        elif local_name(node) == "r":
            yield run_item(node)
        elif local_name(node) in CONTAINERS and (holder := holder_in(node)) is not None:
            format, parts = read(list(single_runs(holder)))
            yield [Span("opening", data=Wrapping([node], format, holder)), *parts, Span("closing", data=Wrapping())]
        else:
            yield [whole("word" if local_name(node) in WORDS else "point", [node])]
        index += length or 1


def holder_in(container: Element) -> Element | None:
    if local_name(container) != "sdt":
        return container if next(container.iter("{*}t"), None) is not None else None
    is_filled = any(local_name(setting) in FILLED_BY_WORD for setting in container.iterfind("{*}sdtPr/*"))
    return None if is_filled else container.find("{*}sdtContent")


def whole(role: Role, nodes: Sequence[Element]) -> Span:
    text = "".join(one.text or "" for node in nodes for one in node.iter("{*}t")) if role == "word" else ""
    return Span(role, text, data=Wrapping(list(nodes)))


def run_item(run: Element) -> Item:
    format, content = properties_of(run), content_of(run)
    names = [local_name(node) for node in content]
    if names and names[0] not in TEXT:
        if names[0] in BREAKS:
            return [Span("break", BREAKS[names[0]], data=Wrapping([run]))]
        return [whole("word" if names[0] in WORDS else "point", [run])]
    text = "".join(
        node.text or "" if name == "t" else TEXT[name] or "" for node, name in zip(content, names, strict=True)
    )
    if format is None:
        return Stretch(text, None, ())
    settings = {local_name(setting): setting for setting in format}
    if "vanish" in settings and value_of(settings["vanish"]) not in ("0", "false"):
        return [whole("point", [run])]
    if "rStyle" in settings and is_code(format) and text.strip():
        return [whole("word", [run])]
    likeness = [
        (name, *sorted(setting.items()))
        for name, setting in settings.items()
        if name not in NO_FORMAT and not (name == "rFonts" and len(setting.attrib) == 1 and value_of(setting, "hint"))
    ]
    return Stretch(text, format, tuple(sorted(likeness)))


def field_mark(node: Element) -> str:
    return value_of(node[-1], "fldCharType") if len(node) and local_name(node[-1]) == "fldChar" else ""


def field_length(nodes: Sequence[Element], start: int) -> int:
    """How many nodes the field has that begins here. It is 0 if none does, or if it ends in a later paragraph."""
    depth = 0
    for index in range(start, len(nodes)):
        depth += {"begin": 1, "end": -1}.get(field_mark(nodes[index]), 0)
        if depth <= 0:
            return index + 1 - start if index > start else 0
    return 0


def field_parts(nodes: Sequence[Element]) -> list[Part]:
    """Word writes a field's result, such as a page's number. Only a link's is the author's text."""
    marks = [field_mark(node) for node in nodes]
    start = marks.index("separate") + 1 if "separate" in marks else 0
    instruction = "".join(one.text or "" for node in nodes[:start] for one in node.iter("{*}instrText"))
    if not instruction.lstrip().upper().startswith("HYPERLINK") or marks[:start].count("begin") > 1:
        return [whole("word" if start else "point", nodes)]
    format, parts = read(nodes[start:-1])
    return [
        Span("opening", data=Wrapping([*nodes[:start]], format)),
        *parts,
        Span("closing", data=Wrapping([nodes[-1]])),
    ]


def write(paragraph: Element, format: Element | None, parts: Sequence[Part]) -> None:
    """Whatever is not text is moved and not copied, so that a text box's own paragraphs can be written too."""
    wrappings = [part.data for part in parts if isinstance(part, Span)]
    for holder in [paragraph, *(one.holder for one in wrappings if one.holder is not None)]:
        holder[:] = [node for node in holder if local_name(node) in PROPERTIES]
    stack = [(paragraph, format)]
    for part in parts:
        holder, format = stack[-1]
        if isinstance(part, str):
            holder.append(text_run(paragraph, format, part))
            continue
        if part.role == "closing":
            stack.pop()
        stack[-1][0].extend(part.data.nodes)
        if part.role == "opening":
            stack.append((holder if part.data.holder is None else part.data.holder, part.data.format))
