"""A corpus's token ids, followed by swapped pairs that are new in each epoch."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from typing import Any

import torch
from datasets import Dataset

from .multilingual import LanguageTokens
from .swaps import Swaps

MAX_SWAPPED = 100_000  # pairs in an epoch, which are held in memory
SURPLUS = 1.2  # more are drawn than are needed, so that nearly every place finds one of its size
SHORTFALLS = sorted(product(range(6), repeat=2), key=sum)  # in source and target tokens

Ids = tuple[list[int], list[int]]


class SwappedDataset(torch.utils.data.Dataset):
    """The first draw decides the room that each swapped pair has, so every epoch packs into the same rows."""

    def __init__(
        self,
        corpus: Dataset,
        swaps: Mapping[LanguageTokens, Swaps],
        tokenizer: Any,
        *,
        tokens: float,
        max_tokens: int,
        seed: int,
    ) -> None:
        """The swapped pairs have about `tokens` target tokens between them, and at most `max_tokens` a side."""
        self.corpus, self.swaps, self.tokenizer, self.max_tokens, self.seed = corpus, swaps, tokenizer, max_tokens, seed
        trial = self.draw(200, "trial")
        count = min(int(tokens * len(trial) / max(sum(len(target) for _, target in trial), 1)), MAX_SWAPPED)
        self.first = self.swapped = self.draw(count, 0)
        self.epoch = 0

    def draw(self, count: int, name: int | str) -> list[Ids]:
        """The directions get equal shares."""
        drawn: list[Ids] = []
        for direction, swaps in self.swaps.items():
            pairs = swaps.draw(count // len(self.swaps), f"{self.seed} {name}")
            for start in range(0, len(pairs), 2000):
                sources, targets = map(list, zip(*pairs[start : start + 2000], strict=True))
                ids = self.tokenizer(sources, text_target=targets, return_attention_mask=False, verbose=False)
                drawn += zip(map(direction.source, ids["input_ids"]), map(direction.target, ids["labels"]), strict=True)
        unknown = self.tokenizer.unk_token_id  # an imported vocabulary cannot spell everything
        return [pair for pair in drawn if all(len(side) <= self.max_tokens and unknown not in side for side in pair)]

    def set_epoch(self, epoch: int) -> None:
        """Depends on the seed and the epoch alone, so a resumed run sees what it would have seen."""
        if epoch != self.epoch:
            self.epoch = epoch
            self.swapped = (
                fitted(self.draw(round(SURPLUS * len(self.first)), epoch), self.first) if epoch else self.first
            )

    def __len__(self) -> int:
        return len(self.corpus) + len(self.swapped)

    def __getitem__(self, index: int) -> dict[str, list[int]]:
        if index < len(self.corpus):
            return self.corpus[index]
        return dict(zip(("input_ids", "labels"), self.swapped[index - len(self.corpus)], strict=True))


def fitted(fresh: list[Ids], places: list[Ids]) -> list[Ids]:
    """For each place, a fresh pair of its lengths or a little shorter. Where there is none, its own pair stays."""
    stock = defaultdict(list)
    for source, target in fresh:
        stock[len(source), len(target)].append((source, target))
    result = list(places)
    for index in sorted(range(len(places)), key=lambda index: sum(map(len, places[index]))):
        source_room, target_room = map(len, places[index])
        for source_less, target_less in SHORTFALLS:
            if found := stock.get((source_room - source_less, target_room - target_less)):
                result[index] = found.pop()
                break
    return result
