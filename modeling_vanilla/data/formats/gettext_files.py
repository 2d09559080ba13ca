"""gettext PO catalogues."""

import gettext
import re
from collections.abc import Iterator

from translate.storage.pypo import pofile

from ...errors import UserError
from ..corpus import Corpus, Entry
from ..lines import ENCODING_ADVICE, open_bytes, read_lines
from .columns import in_direction, judge_entry


def read_po(path: str, corpus: Corpus) -> Iterator[Entry]:
    try:
        catalogue = pofile.parsestring(content_of(path, corpus))
        # The forms that translate a message and its plural: those for one thing and for five.
        form_for = gettext.c2py((catalogue.getheaderplural()[1] or "n != 1").strip("; "))
    except UserError:
        raise
    except UnicodeError:
        raise UserError(f"{path}: not in the encoding that its header declares. {ENCODING_ADVICE}") from None
    except ValueError as error:
        raise UserError(f"{path}: not a valid PO file ({error}). Correct it.") from None
    header = catalogue.parseheader()
    entries = entries_of(catalogue, (form_for(1), form_for(5)))
    return in_direction(entries, corpus, path, header.get("X-Source-Language"), header.get("Language"))


def content_of(path: str, corpus: Corpus) -> bytes:
    """The parser decodes by the header's charset, so an encoding that the user names has to replace it."""
    if corpus.encoding == "utf-8":
        with open_bytes(path) as stream:
            return stream.read().replace(b"\r\n", b"\n")  # the parser expects one kind of line end throughout
    text = "".join(line + "\n" for line in read_lines(path, corpus.encoding))
    return re.sub(r"charset=[\w-]+", "charset=UTF-8", text, count=1).encode()


def entries_of(catalogue: pofile, forms: tuple[int, int]) -> Iterator[Entry]:
    for unit in catalogue.units:
        if unit.isheader() or not unit.source:
            continue
        texts = [(unit.source, unit.target)]
        if unit.hasplural():
            targets = dict(enumerate(unit.target.strings))
            texts = [(source, targets.get(form, "")) for source, form in zip(unit.source.strings, forms, strict=False)]
        for source, target in texts:
            reason = "obsolete" if unit.isobsolete() else "fuzzy" if unit.isfuzzy() else None
            yield judge_entry(str(source), str(target or ""), unit.line_number or 0, reason)
