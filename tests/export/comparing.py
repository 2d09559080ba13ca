"""An exported folder, run by its own runtime, against the model that it came from."""

import ctranslate2
import torch

from benchmarks.exported import tokens_of
from tests.pretrained.originals import ENGLISH, GERMAN, logits, stock


@torch.no_grad()
def assert_same_log_probabilities(folder, model, tokenizer):
    translator = ctranslate2.Translator(str(folder), compute_type="float32")
    # Some targets are wrong, so that not every log-probability is near zero.
    for source, target in zip(ENGLISH[:4], [*GERMAN[:2], *GERMAN[10:12]], strict=True):
        batch = tokenizer([source], text_target=[target], return_tensors="pt")
        expected = model(**batch).logits[0].log_softmax(-1).gather(1, batch["labels"].T)[:, 0]
        (scored,) = translator.score_batch(tokens_of(tokenizer, [source]), [tokenizer.tokenize(target)])
        torch.testing.assert_close(torch.tensor(scored.log_probs), expected, atol=1e-4, rtol=1e-4)


def assert_same_logits(first, second):
    torch.testing.assert_close(logits(*first), logits(*second), atol=1e-4, rtol=1e-4)


ASSERT_SAME = {
    "marian": lambda folder, *ours: assert_same_logits(stock(folder), ours),
    "ctranslate2": assert_same_log_probabilities,
}
