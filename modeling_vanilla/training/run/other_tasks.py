"""A run that names no languages learns some other task: to spell, to parse, to transliterate."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from datasets import Dataset

from ...console import notice
from ...data.corpus import Corpus
from ...data.formats.suffixes import READER_FOR
from ...data.lines import plain_suffix
from ...languages import is_translator, parse_tag
from .recipe import Recipe

RULES_OF_TRANSLATION = ("length_ratio", "slipped_lines")
TRANSLATORS_FORMATS = ("tmx", "xliff", "po")
ROOM = 1.25  # over the most that an output exceeded its input by in training


def learns_another_task(recipe: Recipe, model_config: Any) -> bool:
    """`model_config` is that of the starting model or the teacher, if there is one."""
    if recipe.both_directions or recipe.monolingual or any(any(corpus.languages) for corpus in recipe.corpora):
        return False
    if model_config:
        return not is_translator(model_config)
    if any(map(looks_like_translations, recipe.corpora)):
        return False
    notice(
        "No languages are named, so this model learns another task than translation. "
        "For a translator, give --source-lang and --target-lang."
    )
    return True


def looks_like_translations(corpus: Corpus) -> bool:
    """Whoever gives `train.en` and `train.de`, or a translation memory, has only forgotten the languages."""
    suffixes = [plain_suffix(file) for file in corpus.files]
    if any(suffix in READER_FOR and READER_FOR[suffix][0] in TRANSLATORS_FORMATS for suffix in suffixes):
        return True
    codes = {suffix[1:] for suffix in suffixes if len(suffix) == 3 and parse_tag(suffix[1:], registered=True)}
    return len(codes) == 2


def without_rules_of_translation(corpus: Corpus) -> Corpus:
    return replace(corpus, keep=(*corpus.keep, *RULES_OF_TRANSLATION))


def fit_output_limit(model: Any, encoded: Dataset) -> None:
    """Raises the paper's 50 tokens more than the source. Among translations, the longest few are mostly noise."""
    search = model.generation_config
    if getattr(search, "max_extra_tokens", None) is None:
        return
    read, written = (pc.list_value_length(encoded.data[side]).to_numpy() for side in ("input_ids", "labels"))
    excess = np.quantile(written - read, 0.99 if is_translator(model.config) else 1)
    search.max_extra_tokens = max(search.max_extra_tokens, math.ceil(ROOM * excess))
