"""The CPU time to make the page of `vanilla explain` for the base model, and its size.

The weights are random, so the search never ends a sentence: for 30 tokens it runs to its limit of 80, the worst case.
"""

import tempfile
import time
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from modeling_vanilla import Translator, VanillaConfig, VanillaForConditionalGeneration
from modeling_vanilla.explain.explanation import MAX_TOKENS, explain


def main() -> None:
    torch.manual_seed(0)
    model = VanillaForConditionalGeneration(VanillaConfig()).eval()
    words = Tokenizer(models.WordLevel({f"w{index}": index for index in range(model.config.vocab_size)}))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    translator = Translator(model, PreTrainedTokenizerFast(tokenizer_object=words))
    explain(translator, "w100")  # the first search prepares the weights
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.html"
        for length, name in ((30, "given"), (30, "searched"), (150, "given"), (MAX_TOKENS, "given")):
            sentence = " ".join(f"w{index}" for index in range(100, 100 + length))
            start = time.process_time()
            explanation = explain(translator, sentence, sentence if name == "given" else None)
            explanation.save(page)
            seconds, megabytes = time.process_time() - start, page.stat().st_size / 1e6
            written = len(explanation.target_tokens)
            print(f"source of {length} tokens, {name} target of {written}: {seconds:.2f} s, {megabytes:.1f} MB")


if __name__ == "__main__":
    main()
