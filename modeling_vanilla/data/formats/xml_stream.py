"""XML, an element at a time. No external entity or DTD is ever loaded."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from lxml import etree

from ...errors import UserError
from ..lines import open_bytes

Element = Any

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
BLOCK_BYTES = 1 << 16
DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?![Uu][Tt][Ff])([\w.-]+)""")
# XML forbids these characters even as references, but translators' tools copy them from Word's documents.
CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
BREAKS = b"\v\f"
BREAKS_TO_SPACES = bytes.maketrans(BREAKS, b"  ")
INVISIBLE = CONTROLS.translate(None, BREAKS)
REFERENCE = rb"&#(?:x[\da-fA-F]{1,8}|\d{1,8});"
REFERENCES = re.compile(REFERENCE + b"(?:%b)*" % REFERENCE)  # far faster to search for than (...)+
FORBIDDEN = re.compile("[\0-\x08\v\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def parse_elements(path: str, encoding: str, *names: str) -> Iterator[Element]:
    """Each element with one of these names, whole. What lies before it is freed once the next is asked for."""
    parser = etree.XMLPullParser(
        tag=["{*}" + name for name in names],
        encoding="utf-8",
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        huge_tree=True,  # Trados puts the whole original document in one element
    )
    advice = "Correct it or, if the file's encoding is not the one it declares, name it with --encoding."
    with open_bytes(path) as stream:
        try:
            for block in legal_blocks(as_utf8(stream, encoding)):
                parser.feed(block)
                for _, element in parser.read_events():
                    yield element
                    discard_before(element)
            parser.close()
        except etree.XMLSyntaxError as error:
            raise UserError(
                f"{path}, line {max(error.lineno or 1, 1)}: not valid XML ({error.msg}). {advice}"
            ) from None
        except (UnicodeError, LookupError) as error:
            raise UserError(f"{path}: not valid XML ({error}). {advice}") from None


def as_utf8(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    """The file says what its encoding is, unless the user names one."""
    if encoding == "utf-8":
        encoding = encoding_of_xml(stream.peek(BLOCK_BYTES))  # type: ignore[attr-defined]
        "".encode(encoding)  # a LookupError if it is no text encoding
    blocks = iter(lambda: stream.read(BLOCK_BYTES), b"")
    return blocks if encoding == "utf-8" else map(str.encode, codecs.iterdecode(blocks, encoding))


def encoding_of_xml(start: bytes) -> str:
    """By XML's own rule: the byte-order mark, or else the declaration."""
    if b"\0" in start[:4]:
        marked = start.startswith((codecs.BOM_LE, codecs.BOM_BE))
        return "utf-16" if marked else "utf-16-le" if start[0] else "utf-16-be"
    return declared[1].decode() if (declared := DECLARED_ENCODING.match(start)) else "utf-8"


def legal_blocks(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Without the characters that XML forbids. A line or page break among them becomes a space."""
    held = b""
    for block in blocks:
        block = held + block.translate(BREAKS_TO_SPACES, INVISIBLE)
        end = block.rfind(b">") + 1 or block.rfind(b" ") + 1 or len(block)  # not in the middle of a reference
        block, held = block[:end], block[end:]
        yield REFERENCES.sub(legal_references, block)
    yield held


def legal_references(run: re.Match[bytes]) -> bytes:
    """Also joins the two halves that some tools write an emoji in."""
    with suppress(ValueError):  # no character at all, which the parser reports
        text = "".join(chr(int(b"0" + n, 16) if b"x" in n else int(n)) for n in run[0][2:-1].split(b";&#"))
        if FORBIDDEN.search(text):
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
            text = FORBIDDEN.sub("", re.sub("[\v\f]", " ", text))
            return b"".join(b"&#%d;" % ord(character) for character in text)
    return run[0]


def discard_before(element: Element) -> None:
    while (parent := element.getparent()) is not None:
        while element.getprevious() is not None:
            del parent[0]
        element = parent


def child(element: Element, name: str) -> Element | None:
    for part in element:  # several times as fast as lxml's search in any namespace
        if part.tag == name or local_name(part) == name:
            return part
    return None


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]
