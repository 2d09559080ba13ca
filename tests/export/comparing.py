"""An exported folder, run by its own runtime, against the model that it came from."""

import ctranslate2
import numpy as np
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


def onnx_steps(folder, batch):
    """A function from the next tokens to their logits, which keeps the cache as Transformers.js does."""
    from onnxruntime import InferenceSession

    encoder, decoder = (
        InferenceSession(folder / f"onnx/{name}.onnx") for name in ("encoder_model", "decoder_model_merged")
    )
    ids, mask = batch.input_ids.numpy(), batch.attention_mask.numpy()
    feed = {"encoder_hidden_states": encoder.run(None, {"input_ids": ids, "attention_mask": mask})[0]}
    feed |= {"encoder_attention_mask": mask, "use_cache_branch": np.array([False])}
    for each in decoder.get_inputs()[3:-1]:
        feed[each.name] = np.zeros((len(ids), each.shape[1], 0, each.shape[3]), np.float32)

    def step(tokens):
        logits, *cache = decoder.run(None, feed | {"input_ids": tokens.numpy()})
        for output, stored in zip(decoder.get_outputs()[1:], cache, strict=True):
            if "decoder" in output.name or not feed["use_cache_branch"][0]:
                feed[output.name.replace("present", "past_key_values")] = stored
        feed["use_cache_branch"] = np.array([True])
        return torch.from_numpy(logits)

    return step


@torch.no_grad()
def assert_same_in_onnx(folder, model, tokenizer):
    batch = tokenizer(ENGLISH[:3], return_tensors="pt", padding=True)
    target = torch.tensor([[model.config.decoder_start_token_id, 5, 9, 4, 12, 7]] * 3)
    found = torch.cat(list(map(onnx_steps(folder, batch), target.split([2, 1, 3], 1))), 1)
    torch.testing.assert_close(found, model(**batch, decoder_input_ids=target).logits, atol=1e-4, rtol=1e-4)


ASSERT_SAME = {
    "onnx": assert_same_in_onnx,
    "marian": lambda folder, *ours: assert_same_logits(stock(folder), ours),
    "ctranslate2": assert_same_log_probabilities,
}
