"""What a run answers. It is stored without any text of the corpus, so that the folder can be handed to anyone."""

from dataclasses import dataclass, field
from typing import Any

import xxhash

from ...data.corpus import Corpus
from ...data.look_alikes import plain
from ...data.readers import read_pairs
from ...evaluation.scoring import Scores
from ...pretrained.loading import load
from ...translation.translator import Translator
from .directions import Direction, with_languages
from .run_folder import RunFolder
from .selection import translate, translator_for

Sample = tuple[str, str, str]  # source, translation, reference


@dataclass(frozen=True)
class Result:
    output_dir: str
    kept: str  # which weights the folder holds
    scores: Scores  # on the validation pairs
    scores_before: Scores | None  # of the starting model, when fine-tuning
    scores_after: Scores  # of the best trained weights, which a fine-tuning run may not have kept
    samples: list[Sample]
    steps: int
    seconds: float
    target_tokens: int
    skipped_steps: int
    url: str | None = None
    gnmt_alpha: float | None = None  # the length penalty, if the run set it
    num_beams: int | None = None  # of a student's search
    # With several directions, `scores` is the mean of these. Each is named as in "en to de".
    directions: dict[str, Scores] = field(default_factory=dict)
    sample_direction: Direction | None = None


def samples_of(pairs: list[tuple[str, str]], translator: Translator) -> list[Sample]:
    sources, references = ([plain(pair[side]).strip() for pair in pairs] for side in (0, 1))
    return list(zip(sources, translate(translator, sources), references, strict=True))


def digest(source: str, reference: str) -> str:
    return xxhash.xxh3_64_hexdigest(f"{plain(source).strip()}\n{plain(reference).strip()}".encode())


def store(result: dict[str, Any], folder: RunFolder) -> None:
    digests = [digest(source, reference) for source, _, reference in result["samples"]]
    folder.write("result", {**result, "output_dir": None, "samples": None, "sample_digests": digests})


def recall(folder: RunFolder, corpus: Corpus, device: Any) -> Result:
    """The stored result, whose samples are found again in the corpus that they came from."""
    if (saved := folder.read("result"))["samples"] is not None:  # format 1 stored their text
        store(saved, folder)
        saved = folder.read("result")
    directions = {name: Scores(**value) for name, value in saved.pop("directions", {}).items()}
    saved.update({name: Scores(**value) for name, value in saved.items() if isinstance(value, dict)})
    config = folder.read("plan")["config"]
    direction: Any = tuple(saved.get("sample_direction") or (config["source_lang"], config["target_lang"]))
    wanted, found = saved.pop("sample_digests"), {}
    for source, reference, _ in read_pairs(with_languages(corpus, direction)):
        if (key := digest(source, reference)) in wanted:
            found[key] = source, reference
            if found.keys() == set(wanted):
                break
    pairs = [found[key] for key in wanted if key in found]
    model, tokenizer = load(folder.root)
    samples = samples_of(pairs, translator_for(model.to(device), tokenizer, direction))
    return Result(**saved | {"samples": samples, "sample_direction": direction, "directions": directions})
