"""Packed batches as Trainer's data loaders."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import torch
from torch.utils.data import DataLoader

from ...data.packing import MAX_WIDTH, PackedBatches
from .r_drop import twice


class CountedBatches(PackedBatches):
    """Each part carries the target tokens of its whole step, so the processes need not add them up."""

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {**super().__getitem__(index), "num_items_in_batch": max(self.target_tokens(index // self.parts), 1)}

    def __getitems__(self, places: list[tuple[int, int]]) -> list[dict[str, Any]]:
        """A loader's workers hold copies of these batches, so each request names its epoch."""
        ((epoch, index),) = places
        self.set_epoch(epoch)
        return [self[index]]


class Share:
    """The batch sampler of one process."""

    def __init__(self, batches: PackedBatches, args: Any) -> None:
        self.batches, self.indices = batches, range(args.process_index, len(batches), args.world_size)

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[list[Any]]:
        return ([(self.batches.epoch, index)] for index in self.indices)


def packed_batches(dataset: Any, config: Any, args: Any, batch_tokens: int | None, pairs: int) -> CountedBatches:
    """Without `batch_tokens`, a process takes about this many `pairs` at a time."""
    parts = args.world_size * args.gradient_accumulation_steps
    return CountedBatches(
        dataset,
        batch_tokens,
        config.decoder_start_token_id,
        config.pad_token_id,
        batch_pairs=pairs * parts,
        seed=args.seed if args.data_seed is None else args.data_seed,
        parts=parts,
        max_width=min(config.position_limit, MAX_WIDTH),
    )


def first_twice(items: list[dict[str, Any]]) -> dict[str, Any]:
    return twice(items[0])


def loader_for(batches: PackedBatches, args: Any, doubled: bool = False) -> DataLoader:
    """This process's share. It needs no workers: a step of 25,000 tokens is laid out in about a millisecond."""
    return DataLoader(
        batches,
        batch_sampler=Share(batches, args),
        collate_fn=first_twice if doubled else itemgetter(0),
        num_workers=args.dataloader_num_workers,
        persistent_workers=args.dataloader_persistent_workers,
        prefetch_factor=args.dataloader_prefetch_factor,
        multiprocessing_context=args.dataloader_multiprocessing_context,
        pin_memory=args.dataloader_pin_memory and args.device.type == "cuda",
        generator=torch.Generator(),  # or starting an epoch would draw from dropout's generator
    )
