"""What cleaning found in a corpus."""

from dataclasses import dataclass, field
from typing import Any

from .corpus import Entry
from .slipped_lines import Stretch

EXAMPLES_PER_REASON = 3
EXAMPLE_CHARACTERS = 80
SLIPPED_SHARE = 0.002  # a large corpus is not refused for one misaligned page


@dataclass
class Report:
    """Plain values throughout, so that it goes to JSON and back unchanged."""

    name: str
    read: int = 0
    kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)  # reason -> count
    examples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # reason -> line, source and target
    lengths: dict[str, dict[str, int]] = field(default_factory=dict)  # side -> percentile -> characters
    # The `line` where the sides first seem misaligned, how many `pairs` do, whether that `is_clear`, and the `offset`
    drift: dict[str, Any] | None = None

    def drop(self, entry: Entry, reason: str, file: str | None = None) -> None:
        self.dropped[reason] = self.dropped.get(reason, 0) + 1
        if self.dropped[reason] <= EXAMPLES_PER_REASON:
            example = {"line": entry.line, "source": shorten(entry.source), "target": shorten(entry.target)}
            self.examples.setdefault(reason, []).append(example | ({"file": file} if file else {}))

    def note_drift(self, stretch: Stretch, file: str | None = None) -> None:
        """Of several files, the first with the clearest evidence is named."""
        found = {"line": stretch.line, "pairs": stretch.pairs, "is_clear": stretch.is_clear, "offset": stretch.offset}
        if not self.drift or stretch.is_clear > self.drift["is_clear"]:
            self.drift = found | ({"file": file} if file else {})
        elif stretch.is_clear == self.drift["is_clear"]:
            self.drift["pairs"] += stretch.pairs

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
        return bool(self.drift and self.drift.get("is_clear") and self.drift["pairs"] >= SLIPPED_SHARE * self.kept)

    def describe_drift(self) -> str:
        drift = self.drift or {}
        offset = drift.get("offset", 0)
        evidence = "their lengths are unrelated"
        if offset:
            lines = f"{abs(offset)} line{'s' * (abs(offset) > 1)} {'below' if offset > 0 else 'above'}"
            evidence = f"a translation stands apart from its source, at first {lines} it"
        return (
            f"the two sides seem to drift out of alignment near {place_of(drift)}. In about {drift['pairs']:,} pairs, "
            f"{evidence}. Look there for a missing or an extra line."
        )

    def details(self) -> str:
        """The summary, examples of what was dropped, and the spread of lengths."""
        lines = [self.summary()]
        if self.has_slipped:
            lines += ["Training stops at this, unless it is given --keep slipped_lines."]
        for reason, examples in self.examples.items():
            lines += ["", f"{reason.replace('_', ' ').capitalize()}: {self.dropped[reason]:,}"]
            lines += [f"  {place_of(example)}: {example['source']!r} -> {example['target']!r}" for example in examples]
        if self.lengths:
            lines += ["", "Characters" + "".join(f"{name:>8}" for name in self.lengths["source"])]
            for side, spread in self.lengths.items():
                lines.append(f"  {side:8}" + "".join(f"{length:8,}" for length in spread.values()))
        return "\n".join(lines)


def place_of(finding: dict[str, Any]) -> str:
    return f"line {finding['line']}" + (f" of {finding['file']}" if "file" in finding else "")


def shorten(text: str) -> str:
    return text if len(text) <= EXAMPLE_CHARACTERS else text[: EXAMPLE_CHARACTERS - 1] + "…"
