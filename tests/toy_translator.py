"""A made-up English-German corpus, and the tiny model in `checkpoints/format-1` that was trained on it."""

import itertools
import random
from pathlib import Path

from transformers import AutoTokenizer

from modeling_vanilla import VanillaForConditionalGeneration

CHECKPOINT = Path(__file__).parent / "checkpoints" / "format-1"

ADJECTIVES = {"": "", "old ": "alte ", "big ": "große ", "red ": "rote "}
NOUNS = {"cat": "Katze", "cow": "Kuh", "mouse": "Maus", "duck": "Ente", "goat": "Ziege"}
VERBS = {"sees": "sieht", "hears": "hört", "finds": "findet"}


def toy_pairs():
    """All 1,200 pairs, always in the same shuffled order."""
    things = [(f"{a}{noun}", f"{ADJECTIVES[a]}{NOUNS[noun]}") for a, noun in itertools.product(ADJECTIVES, NOUNS)]
    pairs = [
        (f"The {subject[0]} {verb} the {thing[0]}.", f"Die {subject[1]} {VERBS[verb]} die {thing[1]}.")
        for subject, verb, thing in itertools.product(things, VERBS, things)
    ]
    random.Random(0).shuffle(pairs)
    return pairs


def sides(pairs):
    """The list of sources and the list of targets."""
    return [list(side) for side in zip(*pairs, strict=True)]


def toy_translator():
    return VanillaForConditionalGeneration.from_pretrained(CHECKPOINT), AutoTokenizer.from_pretrained(CHECKPOINT)


def save_toy_translator(folder, **options):
    """A complete model folder, with today's code in it."""
    model, tokenizer = toy_translator()
    model.save_pretrained(folder, **options)
    tokenizer.save_pretrained(folder)
    return folder


def translate(model, tokenizer, texts):
    ids = model.generate(**tokenizer(texts, return_tensors="pt", padding=True))
    return tokenizer.batch_decode(ids, skip_special_tokens=True)
