"""The time to make the page of `vanilla explain`, and its size, for the base model and a source of 30 tokens.

The weights are random, so the search never ends a sentence: it runs to its limit of 80 tokens, the worst case.
"""

import tempfile
import time
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from modeling_vanilla import Translator, VanillaConfig, VanillaForConditionalGeneration
from modeling_vanilla.explain.explanation import explain


def main() -> None:
    torch.manual_seed(0)
    model = VanillaForConditionalGeneration(VanillaConfig()).eval()
    words = Tokenizer(models.WordLevel({f"w{index}": index for index in range(model.config.vocab_size)}))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    translator = Translator(model, PreTrainedTokenizerFast(tokenizer_object=words))
    sentence = " ".join(f"w{index}" for index in range(100, 130))
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.html"
        for name, target in (("searched", None), ("given", sentence)):
            start = time.perf_counter()
            explanation = explain(translator, sentence, target)
            explanation.save(page)
            seconds, megabytes = time.perf_counter() - start, page.stat().st_size / 1e6
            print(f"{name} target of {len(explanation.target_tokens)} tokens: {seconds:.2f} s, {megabytes:.1f} MB")


if __name__ == "__main__":
    main()
