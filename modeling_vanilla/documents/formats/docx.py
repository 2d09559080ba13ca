"""Word documents: each paragraph of the body, its tables and text boxes, the headers, the footers and the notes."""

from collections.abc import Iterator

from ...data.formats.xml_stream import Element, local_name
from ...errors import UserError
from ...languages import is_right_to_left, language_of
from ...translation.marked import Span
from .. import word_runs
from ..archive import Archive
from ..document import Document, Write
from ..pairs import in_source_order

MAIN = (".document.main+xml", ".template.main+xml", ".macroEnabled.main+xml", ".macroEnabledTemplate.main+xml")
OTHERS = tuple(f"wordprocessingml.{kind}+xml" for kind in ("header", "footer", "footnotes", "endnotes"))
RANGE_ENDS = ("Start", "End")  # of bookmarks and comments


def parse(document: Document) -> Write:
    archive = Archive(document)
    main = archive.parts_of_type(*MAIN) or [name for name in ["word/document.xml"] if name in archive.parts]
    if not main or local_name(archive.xml(main[0]).root) != "document":
        raise UserError(f"{document.name} is an archive, but holds no Word document. Open it and save it again.")
    paragraphs = []
    for name in [*main, *archive.parts_of_type(*OTHERS)]:
        for number, paragraph in enumerate(paragraphs_of(archive.xml(name).root), 1):
            if not word_runs.is_code(word_runs.properties_of(paragraph)):
                format, parts = word_runs.read(list(word_runs.single_runs(paragraph)))
                part = "" if name in main else name.rpartition("/")[2].removesuffix(".xml") + ", "
                paragraphs.append((paragraph, format, document.add(parts, f"{part}paragraph {number}")))
    for name in archive.parts_of_type("wordprocessingml.styles+xml"):
        archive.xml(name)

    def write() -> bytes:
        if not document.is_changed:
            return document.data
        for paragraph, format, segment in paragraphs:
            if segment.is_changed:
                ends = [part for part in segment.source if isinstance(part, Span) and is_range_end(part)]
                word_runs.write(paragraph, format, in_source_order(ends, segment.parts))
        for xml, _ in archive.opened.values():
            set_language(document, xml.root)
        return archive.write()

    return write


def paragraphs_of(root: Element) -> Iterator[Element]:
    """Those that hold text. A drawing's own `p` is in another namespace."""
    namespace = root.tag.rpartition("}")[0] + "}"
    return (one for one in list(root.iter(namespace + "p")) if next(one.iter(namespace + "t"), None) is not None)


def is_range_end(span: Span) -> bool:
    return any(local_name(node).endswith(RANGE_ENDS) for node in span.data.nodes)


def set_language(document: Document, root: Element) -> None:
    """For the spelling checker. Word wants a region, and keeps a language for each kind of script."""
    from langcodes import Language, tag_is_valid

    if not document.target_lang or not tag_is_valid(document.target_lang):
        return
    language = language_of(document.target_lang)
    code = f"{language}-{Language.get(document.target_lang).maximize().territory}"
    attribute = "eastAsia" if language in ("ja", "ko", "zh") else "bidi" if is_right_to_left(code) else "val"
    namespace = root.tag.rpartition("}")[0] + "}"
    for setting in root.iter(namespace + "lang"):
        if attribute != "val" or setting.get(namespace + "val"):
            setting.set(namespace + attribute, code)
