"""Gives the segments of any number of documents their translations, together."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from ..console import console
from ..data.progress import with_progress
from ..translation.files import batch_characters
from ..translation.inputs import TextError
from ..translation.marked import Span, text_of
from ..translation.results import Translation
from ..translation.streaming import full_batches
from ..translation.translator import Translator
from .document import Document, Segment
from .messages import as_message
from .pairs import nested, spans_of

STEPS_A_BATCH = 4  # at a terminal, so that the bar moves


def translate_segments(
    translator: Translator, documents: Sequence[Document], options: dict[str, Any], shows_progress: bool = True
) -> None:
    """A segment that repeats is translated once."""
    repeats: dict[Hashable, list[Segment]] = {}
    for document in documents:
        for segment in document.segments:
            repeats.setdefault(likeness(segment), []).append(segment)
    size = batch_characters(translator) // (STEPS_A_BATCH if console.is_terminal else 1)
    batches = full_batches(repeats.values(), size, lambda same: len(text_of(same[0].source)))
    for batch in with_progress(batches, "Translating", len(repeats), unit="segments") if shows_progress else batches:
        try:
            translations = translator.translate([first.for_translator() for first, *_ in batch], **options)
        except TextError as error:
            segment = batch[error.index][0]
            document = next(document for document in documents if segment in document.segments)
            raise document.error(segment.place, error.problem) from None
        for (first, *others), translation in zip(batch, translations, strict=True):
            first.translation = translation = made_safe(first, translation)
            for other in others:
                other.translation = for_repeat(translation, first, other)


def likeness(segment: Segment) -> Hashable:
    return segment.kind, *[(x.role, x.text, x.name) if isinstance(x, Span) else x for x in segment.source]


def made_safe(segment: Segment, translation: Translation) -> Translation:
    if len(segment.source) > 1:
        translation = replace(translation, parts=nested(segment.source, translation.parts))
    return as_message(segment.source, translation) if segment.kind == "message" else translation


def for_repeat(translation: Translation, first: Segment, repeat: Segment) -> Translation:
    """With the repeat's own spans."""
    if len(first.source) == 1:
        return translation
    own = dict(zip(spans_of(first.source), spans_of(repeat.source), strict=True))
    return replace(translation, parts=tuple(own[x] if isinstance(x, Span) else x for x in translation.parts))
