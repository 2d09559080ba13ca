"""YAML locale files. Only string values change, each in its own style wherever that can hold the translation."""

import re
from collections.abc import Collection, Iterator
from functools import partial

import yaml

from ...console import notice
from ..document import Document, Segment, Write, line_end_of
from ..splicing import Splicer

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
STRING = "tag:yaml.org,2002:str"
PROPERTIES = re.compile(r"(?:[&!]\S*\s+(?:#.*\s+)*)*")  # an anchor and a tag
SYMBOL = re.compile(r":\w+")  # Ruby's, which is no text
PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[^\W\d_](?:[^:#]|:(?=\S)|(?<=\S)#)*(?<!\s)")
BLOCK = re.compile(r"([|>].*\n(?: *\r?\n)*)( *)(?s:.*\S)?(?s:(.*))")  # the header, the indent, and the blanks after it
MAX_DEPTH = 200


def parse(document: Document) -> Write:
    splicer = Splicer(document.decode())
    for root in add_values(document, splicer):
        keys = [key.value for key, _ in root.value] if isinstance(root, yaml.MappingNode) else []
        if len(keys) == 1 and keys[0] == document.source_lang and document.target_lang:
            notice(f"{document.name}: the top key is still {keys[0]!r}. For Rails, make it {document.target_lang!r}.")
    return lambda: document.encode(splicer.render())


def add_values(document: Document, splicer: Splicer, keys: Collection[str] | None = None) -> list[yaml.Node]:
    """Those of all the top-level keys, or only of these. It returns the roots."""
    text, seen = splicer.text, set[int]()
    try:
        refuse_depth(text)
        roots = [root for root in yaml.compose_all(text, LOADER) if root is not None]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        position = mark.index if mark else len(text.encode()[: getattr(error, "position", 0)].decode(errors="ignore"))
        problem = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise document.error(splicer.place_of(position), f"not valid YAML ({problem}). Correct it.") from None
    newline = line_end_of(text)
    for path, node, in_flow in (found for root in roots for found in strings_in(root, (), False, seen)):
        if (keys is None or (path and path[0] in keys)) and not SYMBOL.fullmatch(node.value):
            start, end = PROPERTIES.match(text, node.start_mark.index).end(), node.end_mark.index  # type: ignore[union-attr]
            segment = document.add(node.value, f"{splicer.place_of(start)}, {'.'.join(path)}", "message")
            splicer.put(start, end, segment, partial(scalar, text[start:end], in_flow, newline))
    return roots


def refuse_depth(text: str) -> None:
    """libyaml's composer recurses in C, where too many levels end the process."""
    if re.search(rf"(?:[\[{{?-]\s*+(?:\w*+:\s*+)?){{{MAX_DEPTH}}}", text) or text.count("[") + text.count("{") > 10_000:
        depth = 0
        for event in yaml.parse(text, LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise RecursionError


def strings_in(
    node: yaml.Node, path: tuple[str, ...], in_flow: bool, seen: set[int]
) -> Iterator[tuple[tuple[str, ...], yaml.ScalarNode, bool]]:
    """An alias is the node of its anchor, so each is visited once."""
    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            seen.add(id(key))
            name = key.value if isinstance(key.value, str) else "?"
            yield from strings_in(value, (*path, name), bool(node.flow_style), seen)
    elif isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield from strings_in(item, (*path, str(index)), bool(node.flow_style), seen)
    elif isinstance(node, yaml.ScalarNode) and node.tag == STRING:
        yield path, node, in_flow


def scalar(written: str, in_flow: bool, newline: str, segment: Segment) -> str:
    """The translation in place of what was `written`."""
    text = segment.text
    if block := BLOCK.fullmatch(written):
        return block_scalar(text, block, newline)
    if text.isprintable() and written[0] == "'":
        return "'" + text.replace("'", "''") + "'"
    if (
        text.isprintable()
        and written[0] != '"'
        and PLAIN.fullmatch(text)
        and not (in_flow and re.search(r"[][{},?:]", text))
    ):
        return text
    return double_quoted(text)


def double_quoted(text: str) -> str:
    if text.isprintable():
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return yaml.dump(text, default_style='"', allow_unicode=True, width=2**30).rstrip("\n")


def block_scalar(text: str, block: re.Match[str], newline: str) -> str:
    header, indent, after = block.groups()
    body = text.strip("\n")
    if header[0] == ">":  # there, one line end between two lines is a space
        body = re.sub(r"(?m)^(\S.*\n)(?=\n*\S)", r"\1\n", body)
    new = header + newline.join(indent + line if line else "" for line in body.split("\n")) + after
    try:
        if indent and yaml.load(f"key: {new}", LOADER) == {"key": text}:
            return new
    except yaml.YAMLError:
        pass
    comment = re.search(r"\s+#[^\r\n]*|$", header.rstrip())[0]  # type: ignore[index]
    return double_quoted(text) + comment + after
