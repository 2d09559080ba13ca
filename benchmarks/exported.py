"""How much of a model's output and BLEU survives each export.

python benchmarks/exported.py --model DIR --sources valid.en --references valid.de
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import ctranslate2
import torch
from transformers import MarianMTModel

from modeling_vanilla.data.lines import read_lines
from modeling_vanilla.evaluation.scoring import score
from modeling_vanilla.export.ctranslate2 import export_ctranslate2
from modeling_vanilla.export.marian import export_marian
from modeling_vanilla.pretrained.loading import load
from modeling_vanilla.pretrained.vocabulary import source_tokens

BATCH = 32


def with_generate(model: Any, tokenizer: Any, texts: list[str], beams: int) -> list[str]:
    batches = (
        tokenizer(texts[at : at + BATCH], return_tensors="pt", padding=True) for at in range(0, len(texts), BATCH)
    )
    outputs = [ids for batch in batches for ids in model.generate(**batch, num_beams=beams)]
    return tokenizer.batch_decode(outputs, skip_special_tokens=True)


def tokens_of(tokenizer: Any, texts: list[str]) -> list[list[str]]:
    names = source_tokens(tokenizer)
    return [[names[index] for index in ids] for ids in tokenizer(texts).input_ids]


def hypotheses(
    folder: Path, tokenizer: Any, texts: list[str], compute_type: str = "float32", **overrides: Any
) -> list[list[str]]:
    """The tokens that CTranslate2 writes, with the folder's own search settings."""
    translator = ctranslate2.Translator(str(folder), compute_type=compute_type, intra_threads=torch.get_num_threads())
    options = json.loads((folder / "translate_options.json").read_text()) | overrides
    results = translator.translate_batch(tokens_of(tokenizer, texts), max_batch_size=BATCH, **options)
    return [result.hypotheses[0] for result in results]


def with_ctranslate2(folder: Path, compute_type: str, tokenizer: Any, texts: list[str], beams: int) -> list[str]:
    outputs = hypotheses(folder, tokenizer, texts, compute_type, beam_size=beams)
    return [tokenizer.convert_tokens_to_string(tokens) for tokens in outputs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--model", "--sources", "--references"):
        parser.add_argument(name, required=True)
    args = parser.parse_args()
    model, tokenizer = load(args.model, dtype=torch.float32)
    texts, references = list(read_lines(args.sources)), list(read_lines(args.references))

    print("| Runtime | Beams | BLEU | Same output |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        marian, ct2 = Path(scratch, "marian"), Path(scratch, "ct2")
        export_marian(model, tokenizer, marian)
        export_ctranslate2(model, tokenizer, ct2)
        for beams in (1, model.generation_config.num_beams):
            outputs = {
                "modeling-vanilla, fp32": with_generate(model, tokenizer, texts, beams),
                "Marian, fp32": with_generate(MarianMTModel.from_pretrained(marian), tokenizer, texts, beams),
                "CTranslate2, fp32": with_ctranslate2(ct2, "float32", tokenizer, texts, beams),
                "CTranslate2, int8": with_ctranslate2(ct2, "int8", tokenizer, texts, beams),
            }
            for name, output in outputs.items():
                same = sum(a == b for a, b in zip(output, outputs["modeling-vanilla, fp32"], strict=True))
                bleu = score(output, [references], model.config.target_lang).bleu
                print(f"| {name} | {beams} | {bleu:.2f} | {same:,} of {len(texts):,} |", flush=True)


if __name__ == "__main__":
    main()
