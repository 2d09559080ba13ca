"""Cuts a sentence in two and joins the translations: a model that loses its way in the whole often manages a half."""

from dataclasses import replace
from typing import Any

from .protection.capitals import usual_words
from .protection.marks import MARK, pair_up
from .protection.readings import Sentence
from .results import Translation
from .sentence_boundaries import clause_boundary
from .sentences import Preparer, Row


def clauses_of(sentence: Sentence, prepare: Preparer) -> Row | None:
    """Two clauses and what lies between them, if the sentence has a pause outside any pair of tags."""
    if (cut := clause_boundary(sentence.body)) is None:
        return None
    count = len(MARK.findall(sentence.body, 0, cut))
    if any(opening < count <= closing for opening, closing in pair_up(sentence.spans).items()):
        return None
    first = replace(sentence, body=sentence.body[:cut], spans=sentence.spans[:count])
    second = replace(sentence, body=sentence.body[cut:], spans=sentence.spans[count:])
    row = [*prepare.prepare(first), *prepare.prepare(second)]
    return row if sum(isinstance(item, Sentence) for item in row) == 2 else None


def as_clause(clause: Sentence, translation: Translation, tokenizer: Any) -> Translation:
    """The model makes a whole sentence of a clause. This takes back the capital and the full stop that it added."""
    parts = list(translation.parts)
    own = clause.body + "".join(span.text for span in clause.spans)
    if clause.body[0].islower() and isinstance(parts[0], str) and not clause.in_capitals:
        word = parts[0].split(" ")[0]
        if word.isalpha() and word not in own:
            parts[0] = usual_words([word], tokenizer)[0] + parts[0][len(word) :]
    if clause.body[-1] in ",;:" and isinstance(parts[-1], str) and parts[-1][-1] in ".!":
        ends_a_span = any(span.text and parts[-1].endswith(span.text) for span in clause.spans)
        parts[-1] = (parts[-1] if ends_a_span else parts[-1][:-1]) + clause.body[-1]
    return replace(translation, parts=tuple(parts))
