"""What cleaning found in a corpus."""

from dataclasses import dataclass, field


@dataclass
class Report:
    name: str
    read: int = 0
    kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)

    def summary(self) -> str:
        reasons = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in self.dropped.items() if count)
        counts = f"{self.name}: read {self.read:,} pairs, kept {self.kept:,}, dropped {self.read - self.kept:,}"
        return f"{counts} ({reasons})" if reasons else counts
