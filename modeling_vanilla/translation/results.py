"""A translation, and what the checks found in it."""

from dataclasses import dataclass
from typing import Any

from .marked import Part, text_of

# Each kind of finding, the gravest first.
MESSAGES = {
    "empty": "the model wrote nothing for {subject}, so it is left untranslated",
    "script": "{subject} is in a script that the model never saw, so it is left untranslated",
    "limit": "the translation was stopped at its length limit, and may repeat itself or be unfinished",
    "loop": "the translation repeats {subject}",
    "short": "the translation is much shorter than its source, and may leave something out",
    "long": "the translation is much longer than its source",
    "number": "the number {subject} is missing or changed",
    "span": "{subject} is missing or changed",
    "term": "the glossary's {subject} is missing",
    "added": "the translation has {subject}, and the source does not",
    "order": "the model moved {subject}, which must keep its place among its kind, so the sense may be wrong",
    "guessed": "the model did not write {subject}, so its place in the translation is a guess",
}
LONGEST_SUBJECT = 60


@dataclass(frozen=True)
class Finding:
    kind: str  # a key of MESSAGES
    subject: str = ""  # the text that it is about

    @property
    def message(self) -> str:
        shortened = self.subject if len(self.subject) <= LONGEST_SUBJECT else self.subject[:LONGEST_SUBJECT] + "…"
        return MESSAGES[self.kind].format(subject=repr(shortened) if shortened else "an inline element")


@dataclass(frozen=True)
class Translation:
    parts: tuple[Part, ...]  # strings, and the spans of a `MarkedText`
    score: float = 0.0  # the log-probability over the length penalty, summed over the text's sentences
    confidence: float = 1.0  # the geometric mean of its tokens' probabilities, in its least sure sentence
    findings: tuple[Finding, ...] = ()  # what no repair could mend
    origin: str = "model"  # or "memory", or "both" if its sentences differ

    @property
    def text(self) -> str:
        return text_of(self.parts)

    @property
    def hit_limit(self) -> bool:
        return any(finding.kind == "limit" for finding in self.findings)

    @property
    def empty_sentence(self) -> bool:
        return any(finding.kind == "empty" for finding in self.findings)

    @property
    def warning(self) -> str:
        """The findings as one sentence, or nothing."""
        messages = list(dict.fromkeys(finding.message for finding in self.findings))
        return "; ".join(messages) + "." if messages else ""

    def as_dict(self) -> dict[str, Any]:
        fields = ("text", "score", "confidence", "hit_limit", "empty_sentence")
        findings = [{"kind": one.kind, "subject": one.subject, "message": one.message} for one in self.findings]
        return {name: getattr(self, name) for name in fields} | {"findings": findings}
