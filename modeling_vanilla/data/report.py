"""What cleaning found in a corpus."""

from dataclasses import dataclass, field
from typing import Any

from .corpus import Entry

EXAMPLES_PER_REASON = 3
EXAMPLE_CHARACTERS = 80


@dataclass
class Report:
    """Plain values throughout, so that it goes to JSON and back unchanged."""

    name: str
    read: int = 0
    kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)  # reason -> count
    examples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # reason -> line, source and target
    lengths: dict[str, dict[str, int]] = field(default_factory=dict)  # side -> percentile -> characters
    drift: dict[str, int] | None = None  # the `line` where the sides first seem misaligned, and how many `pairs` do

    def drop(self, entry: Entry, reason: str) -> None:
        self.dropped[reason] = self.dropped.get(reason, 0) + 1
        if self.dropped[reason] <= EXAMPLES_PER_REASON:
            example = {"line": entry.line, "source": shorten(entry.source), "target": shorten(entry.target)}
            self.examples.setdefault(reason, []).append(example)

    def summary(self) -> str:
        """The counts on one line, and the warning about alignment if there is one."""
        reasons = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in self.dropped.items())
        text = f"{self.name}: read {self.read:,} pairs, kept {self.kept:,}, dropped {self.read - self.kept:,}"
        if reasons:
            text += f" ({reasons})"
        return f"{text}\nWarning: {self.describe_drift()}" if self.drift else text

    @property
    def has_slipped(self) -> bool:
        """Whether the evidence of misalignment is clear enough to stop a run."""
        return bool(self.drift and self.drift["pairs"] >= 120)

    def describe_drift(self) -> str:
        return (
            "the two sides seem to drift out of alignment near line {line}. In about {pairs:,} pairs, "
            "their lengths are unrelated. Look for a missing or an extra line."
        ).format(**self.drift or {})

    def details(self) -> str:
        """The summary, examples of what was dropped, and the spread of lengths."""
        lines = [self.summary()]
        for reason, examples in self.examples.items():
            lines += ["", f"{reason.replace('_', ' ').capitalize()}: {self.dropped[reason]:,}"]
            lines += ["  line {line}: {source!r} -> {target!r}".format(**example) for example in examples]
        if self.lengths:
            lines += ["", "Characters" + "".join(f"{name:>8}" for name in self.lengths["source"])]
            for side, spread in self.lengths.items():
                lines.append(f"  {side:8}" + "".join(f"{length:8,}" for length in spread.values()))
        return "\n".join(lines)


def shorten(text: str) -> str:
    return text if len(text) <= EXAMPLE_CHARACTERS else text[: EXAMPLE_CHARACTERS - 1] + "…"
