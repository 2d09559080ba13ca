"""`vanilla demo`: a Korean-to-English model, trained on a made-up grammar while you watch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datasets import Dataset

from ..training.run import train
from ..translation.translator import Translator
from .grammar import make_pairs

SETTINGS: dict[str, Any] = {
    **{"encoder_layers": 2, "decoder_layers": 2, "d_model": 64, "d_ff": 128, "num_heads": 4, "dropout": 0.1},
    **{"vocab_size": 700, "batch_tokens": 512, "max_steps": 800, "valid_size": 100, "eval_steps": 200},
}


@dataclass(frozen=True)
class Demonstration:
    translator: Translator
    held_out: list[tuple[str, str, str]]  # Korean, the model's English, the grammar's English


def run_demo(output_dir: str | Path = "runs/demo") -> Demonstration:
    """Trains the model, unless `output_dir` already has it, and translates sentences that it has not seen."""
    pairs, held_out = make_pairs(seed=0)
    dataset = Dataset.from_list([{"ko": korean, "en": english} for korean, english in pairs])
    train(dataset=dataset, source_lang="ko", target_lang="en", output_dir=output_dir, **SETTINGS)
    translator = Translator.from_pretrained(output_dir)
    translations = translator([korean for korean, _ in held_out])
    rows = [(korean, got, english) for (korean, english), got in zip(held_out, translations, strict=True)]
    return Demonstration(translator, rows)
