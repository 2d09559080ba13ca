"""A whole XML file as a tree, and as text again. No external entity or DTD is ever loaded."""

import re

from lxml import etree

from ..data.formats.xml_stream import FORBIDDEN, Element
from ..errors import UserError

XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
DECLARATION = re.compile(r"(?:<\?xml\s[^>]*>)?\s*")
# Translators' tools write control characters, which XML forbids. Each travels as a private-use character.
CONTROL = re.compile(r"&#(?:x0*([0-8BCEFbcef]|1[\da-fA-F])|0*([0-8]|1[124-9]|2\d|3[01]));")
FIRST_STAND_IN = 0x10FFC0
STAND_IN = re.compile(f"[{chr(FIRST_STAND_IN)}-{chr(FIRST_STAND_IN + 31)}]")


class XmlFile:
    def __init__(self, text: str, name: str) -> None:
        self.start = DECLARATION.match(text)[0]  # type: ignore[index]
        self.end, self.has_returns = text[len(text.rstrip()) :], "\r\n" in text[len(self.start) :]
        text = CONTROL.sub(lambda sign: chr(FIRST_STAND_IN + (int(sign[1], 16) if sign[1] else int(sign[2]))), text)
        parser = etree.XMLParser(
            encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True, strip_cdata=False, huge_tree=True
        )
        try:
            self.root = etree.fromstring(text.encode(), parser)
        except etree.XMLSyntaxError as error:
            line = max(error.lineno or 1, 1)
            raise UserError(f"{name}, line {line}: not valid XML ({error.msg}). Correct it.") from None

    def text(self) -> str:
        body = etree.tostring(self.root.getroottree(), encoding="unicode")
        body = STAND_IN.sub(lambda sign: f"&#x{ord(sign[0]) - FIRST_STAND_IN:X};", body)
        return self.start + (body.replace("\n", "\r\n") if self.has_returns else body) + self.end


def legal(text: str) -> str:
    return FORBIDDEN.sub("", text)


def append_text(parent: Element, text: str) -> None:
    if len(parent):
        parent[-1].tail = (parent[-1].tail or "") + legal(text)
    else:
        parent.text = (parent.text or "") + legal(text)
