"""Back-translation's first stage is a run of its own, in the cache: the same pairs and options, the other way round."""

import math
from dataclasses import replace

from datasets import Dataset

from ...data.caching import cache_path
from ...data.corpus import REASONS, Corpus
from ...data.multilingual import Multilingual, language_tokens
from ...data.splitting import flipped
from ...errors import UserError
from .directions import Direction
from .identity import request_of
from .recipe import Recipe
from .run_folder import RunFolder
from .starting_model import StartingModel
from .texts import Texts

SHARE = 1 / 3  # of a budget in minutes. In steps too, the reverse model gets half as many as the final one.
ONLY_FOR_THE_FINAL_MODEL = ("push_to_hub", "report_to")


def reverse_recipe(recipe: Recipe, texts: Texts, start: StartingModel | None, folder: RunFolder) -> Recipe:
    direction = texts.directions[0]

    def turned(pairs: Dataset, weight: float = 1.0) -> Corpus:
        corpus = Corpus(dataset=flipped(pairs, folder.cache), columns=("source", "target"), weight=weight, keep=REASONS)
        return replace(corpus, source_lang=direction[1], target_lang=direction[0])

    if not all(direction):
        raise UserError("--monolingual needs the two languages, as in --source-lang en --target-lang de.")
    training = {name: value for name, value in recipe.training.items() if name not in ONLY_FOR_THE_FINAL_MODEL}
    if "max_steps" in training:
        training["max_steps"] = math.ceil(training["max_steps"] / 2)
    start = start if start and knows(start, direction[::-1]) else None
    parts = [part for part in texts.parts if part.direction == direction and len(part.pairs)]
    reverse = Recipe(
        output_dir="",
        corpora=[turned(part.pairs, part.corpus.weight) for part in parts],
        valid=turned(texts.valid[direction]),
        bleu_tokenizer="none" if recipe.bleu_tokenizer == "none" else "13a",  # neither needs an extra
        model=start.source if start else None,
        preset=recipe.preset,
        swaps=recipe.swaps,
        config=recipe.config,
        training=training,
    )
    reverse = with_share_of_time(reverse, SHARE)
    # It is named after what it is, so a corrected command finds the same model, or else an empty folder.
    return replace(
        reverse, output_dir=str(cache_path(folder.cache, "reverse", request_of(reverse, start)).with_suffix(""))
    )


def knows(start: StartingModel, direction: Direction) -> bool:
    model, tokenizer = start.loaded
    try:
        language_tokens(model.config, tokenizer, *direction)
    except UserError:
        return False
    return Multilingual.of(model.config) is not None


def with_share_of_time(recipe: Recipe, share: float) -> Recipe:
    if "max_minutes" not in recipe.training:
        return recipe
    return replace(recipe, training={**recipe.training, "max_minutes": share * recipe.training["max_minutes"]})
