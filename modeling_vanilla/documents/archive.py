"""The zip archive that an Office file is. The parts that are not rewritten keep their bytes."""

import io
import zipfile
import zlib
from copy import copy

from ..data.formats.xml_stream import encoding_of_xml
from ..errors import UserError
from .document import Document
from .xml_tree import XmlFile

MAX_UNPACKED_BYTES = 512 << 20
MAX_PART_BYTES = 128 << 20  # of XML, which takes ten times as much memory when parsed
MAX_PARTS = 20_000
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)


class Archive:
    def __init__(self, document: Document) -> None:
        self.document, self.opened = document, dict[str, tuple[XmlFile, str]]()
        try:
            with zipfile.ZipFile(io.BytesIO(document.data)) as archive:
                self.entries = archive.infolist()
                self.refuse_size()
                self.parts = {entry.filename: archive.open(entry).read(entry.file_size + 1) for entry in self.entries}
        except UserError:
            raise
        except DAMAGE as error:
            raise UserError(
                f"{document.name} cannot be opened as {document.format} ({error}). It is damaged, has a password, or "
                "is in an older format. Open it and save it again."
            ) from None

    def refuse_size(self) -> None:
        """No part is read past the size that the archive declares for it."""
        total = sum(entry.file_size for entry in self.entries)
        largest = max((entry.file_size for entry in self.entries if entry.filename.endswith(".xml")), default=0)
        if total > MAX_UNPACKED_BYTES or largest > MAX_PART_BYTES or len(self.entries) > MAX_PARTS:
            raise UserError(
                f"{self.document.name} unpacks to {total >> 20:,} MB in {len(self.entries):,} parts. The limits are "
                f"{MAX_UNPACKED_BYTES >> 20} MB, {MAX_PART_BYTES >> 20} MB for one part of XML, and {MAX_PARTS:,} "
                "parts. Split the document."
            )

    def xml(self, name: str) -> XmlFile:
        """Changes to its tree are saved by `write`."""
        if name not in self.opened:
            if name not in self.parts:
                raise self.document.error(name, f"this part is missing, so it is no {self.document.format} file.")
            encoding = encoding_of_xml(self.parts[name][:200])
            try:
                text = self.parts[name].decode(encoding).removeprefix("\ufeff")
            except (UnicodeError, LookupError):
                raise self.document.error(name, f"not {encoding} text. The file is damaged.") from None
            self.opened[name] = XmlFile(text, f"{self.document.name}, {name}"), encoding
        return self.opened[name][0]

    def parts_of_type(self, *endings: str) -> list[str]:
        """By their content types, since programs name the parts as they like."""
        overrides = self.xml("[Content_Types].xml").root.iterchildren("{*}Override")
        names = [x.get("PartName", "").lstrip("/") for x in overrides if x.get("ContentType", "").endswith(endings)]
        return [name for name in dict.fromkeys(names) if name in self.parts]

    def write(self) -> bytes:
        changed = {name: xml.text().encode(code, "xmlcharrefreplace") for name, (xml, code) in self.opened.items()}
        with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
            for entry in self.entries:
                archive.writestr(copy(entry), changed.get(entry.filename, self.parts[entry.filename]))
        return result.getvalue()
