"""When the trainer cannot pack, and how it then pads without a tokenizer."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import DataCollatorForSeq2Seq, default_data_collator

from ...model.loss import IGNORED
from .conflicts import argument_that_needs_padding

PACKED_COLUMNS = ("input_ids", "attention_mask", "labels")


@dataclass
class PaddingCollator:
    """Replaces `default_data_collator`, which needs rows of one length."""

    pad_id: int

    def __call__(self, rows: list[dict[str, Any]]) -> dict[str, Tensor]:
        fillers = {"input_ids": self.pad_id, "decoder_input_ids": self.pad_id, "labels": IGNORED}
        fillers |= {"attention_mask": 0, "decoder_attention_mask": 0}
        batch = default_data_collator([{name: row[name] for name in row.keys() - fillers.keys()} for row in rows])
        for name in fillers.keys() & rows[0].keys():
            sentences = [torch.as_tensor(row[name]) for row in rows]
            batch[name] = pad_sequence(sentences, batch_first=True, padding_value=fillers[name])
        if "input_ids" in batch:
            batch.setdefault("attention_mask", (batch["input_ids"] != self.pad_id).long())
        return batch


def reason_to_pad(model: Any, args: Any, collator: Any, dataset: Any) -> str | None:
    """Ends the sentence "The batches are padded because ..."."""
    if type(collator) not in (DataCollatorForSeq2Seq, PaddingCollator):
        return "packing would bypass the custom data collator"
    if name := argument_that_needs_padding(args):
        return f"packing would ignore {name}"
    if hasattr(model, "active_peft_config") and model.active_peft_config.is_prompt_learning:
        return "prompt and prefix tuning put virtual tokens before each sentence"
    if not hasattr(dataset, "__len__"):
        return "a streamed dataset has no lengths to pack by"
    forward = (model.get_base_model() if hasattr(model, "get_base_model") else model).forward
    for column in dataset[0] if len(dataset) else ():
        if column not in PACKED_COLUMNS and column in inspect.signature(forward).parameters:
            return f"the dataset has its own {column}"
        if column not in PACKED_COLUMNS and not args.remove_unused_columns:
            return f"remove_unused_columns=False passes {column} to the model"
    return None
