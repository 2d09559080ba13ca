"""With the default optimiser and schedule, a preset learns a task that needs both attention and positions."""

import random

import pytest

from modeling_vanilla import Translator
from modeling_vanilla.training.run import train
from tests.training.helpers import write_corpus


def reversals(count):
    draw = random.Random(0)
    sequences = dict.fromkeys(tuple(draw.choices("abcdefghij", k=draw.randint(4, 8))) for _ in range(2 * count))
    return [(" ".join(letters), " ".join(reversed(letters))) for letters in sequences][:count]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("pre_norm", [False, True], ids=["post-norm", "pre-norm"])
@pytest.mark.parametrize("preset", ["tiny", "small"])
def test_a_preset_learns_to_reverse_sequences(tmp_path, preset, pre_norm, seed):
    pairs = reversals(10_200)
    files, unseen = write_corpus(tmp_path, pairs=pairs[200:]), pairs[:200]
    options = {"preset": preset, "pre_norm": pre_norm, "seed": seed, "max_steps": 200, "batch_tokens": 512}
    train(train=files, source_lang="en", target_lang="de", valid_size=200, output_dir=tmp_path / "model", **options)
    found = Translator.from_pretrained(tmp_path / "model")([source for source, _ in unseen])
    right = sum(text == target for text, (_, target) in zip(found, unseen, strict=True))
    print(f"{right} of {len(unseen)} right")
    assert right >= 0.95 * len(unseen)
