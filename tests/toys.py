"""Small models and batches for tests."""

import torch

from modeling_vanilla import VanillaConfig, VanillaForConditionalGeneration

EOS, PAD, START = 0, 1, 2


def toy_config(**overrides):
    sizes = {"vocab_size": 40, "d_model": 16, "d_ff": 24, "num_heads": 2, "encoder_layers": 2, "decoder_layers": 2}
    return VanillaConfig(**{**sizes, **overrides})


def toy_model(seed=0, **overrides):
    """Every weight is random, biases and norms too, so that leaving one out would show."""
    torch.manual_seed(seed)
    model = VanillaForConditionalGeneration(toy_config(**overrides)).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return model


def random_sentences(lengths, vocab_size=40, seed=0):
    """Lists of ids of these lengths, each ending with </s>."""
    generator = torch.Generator().manual_seed(seed)
    return [[*torch.randint(3, vocab_size, (length - 1,), generator=generator).tolist(), EOS] for length in lengths]


def padded(sentences, value=PAD):
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids in sentences], True, value)


def padded_batch(sources, targets):
    input_ids = padded(sources)
    return {"input_ids": input_ids, "attention_mask": (input_ids != PAD).long(), "labels": padded(targets, -100)}
