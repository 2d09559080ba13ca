"""Packed batches as Trainer's data loaders."""

from typing import Any

import torch
from torch.utils.data import DataLoader

from ...data.packing import MAX_WIDTH, PackedBatches
from .r_drop import twice


class CountedBatches(PackedBatches):
    """Each part carries the target tokens of its whole step, so the processes need not add them up."""

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {**super().__getitem__(index), "num_items_in_batch": max(self.target_tokens(index // self.parts), 1)}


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


def loader_for(batches: PackedBatches, args: Any, doubled: bool = False) -> DataLoader:
    """This process's share. It needs no workers: a step of 25,000 tokens is laid out in about a millisecond."""
    return DataLoader(
        batches,
        batch_sampler=[[index] for index in range(args.process_index, len(batches), args.world_size)],
        collate_fn=lambda items: twice(items[0]) if doubled else items[0],
        pin_memory=args.dataloader_pin_memory and args.device.type == "cuda",
        generator=torch.Generator(),  # or starting an epoch would draw from dropout's generator
    )
