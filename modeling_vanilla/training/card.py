"""The README of a trained model: metadata for the Hub, how to use the model, how it was trained, and its limits."""

import json
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import yaml
from huggingface_hub import EvalResult, ModelCardData

from ..data.multilingual import Multilingual, codes_of, listed
from ..evaluation.scoring import LABELS, Scores
from ..languages import is_translator
from ..pretrained.converted_readme import hub_languages
from ..pretrained.credit import Credit, is_hub_id

SHAPE = ("encoder_layers", "decoder_layers", "d_model", "d_ff", "num_heads", "vocab_size", "dropout", "label_smoothing")
UNKNOWN_BASE = "path/to/the/base/model"


@dataclass(frozen=True)
class Teacher:
    name: str
    pairs: int  # that it wrote
    credit: Credit


@dataclass(frozen=True)
class CardFacts:
    """What a model does not know about itself. The card leaves out whatever is None."""

    repo_id: str | None = None
    train_pairs: int | None = None
    valid_pairs: int | None = None
    dataset: str | None = None  # a Hub id; a path is left out
    recipe: dict[str, Any] | None = None  # plain settings, shown as they are
    scores: Scores | None = None  # on the validation pairs
    base_model: str | None = None  # a Hub id; a path is left out
    license: str | list[str] | None = None  # as the Hub spells it, such as cc-by-4.0
    license_name: str | None = None  # these two go with the licence "other"
    license_link: str | None = None
    directions: dict[str, Scores] | None = None  # if there are several, the scores of each
    example: tuple[str, str] | None = None  # the direction in which the card shows a multilingual model at work
    back_translated_pairs: int | None = None
    teacher: Teacher | None = None


def write_card(folder: str | Path, model: Any, facts: CardFacts) -> None:
    """Writes `README.md` into the model's folder."""
    config = model.config
    languages = codes_of(config)
    name = f"{languages[0]} to {languages[1]} translation model" if len(languages) == 2 else "Translation model"
    if multilingual := Multilingual.of(config):
        name = "Multilingual translation model"
    if not (translates := is_translator(config)):
        name = "Text-to-text model"
    task = "translation" if translates else "text2text-generation"
    scores = facts.directions or ({"": facts.scores} if facts.scores else {})
    dataset, base_model = (text if is_hub_id(text) else None for text in (facts.dataset, facts.base_model))
    metadata = ModelCardData(
        language=hub_languages(languages) or None,
        license=facts.license.lower() if isinstance(facts.license, str) else facts.license,  # type: ignore[arg-type]
        license_name=facts.license_name,
        license_link=facts.license_link,
        library_name="transformers",
        pipeline_tag="translation" if translates else None,
        tags=[task, "modeling-vanilla"],
        datasets=[dataset] if dataset else None,
        base_model=base_model,
        model_name=facts.repo_id or name,
        eval_results=[result for each in scores.items() for result in eval_results(*each, dataset, task)] or None,
    )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters.update(text=as_text, block=as_block, python=json.dumps, directions=listed)
    card = templates.get_template("card.md.jinja").render(
        metadata=metadata.to_yaml(),
        name=name,
        facts=facts,
        scores=scores,
        labels=LABELS,
        translates=translates,
        multilingual=multilingual,
        example=multilingual and (facts.example or multilingual.example(config)),
        dataset=dataset,
        base_model=base_model,
        unknown_base=UNKNOWN_BASE,
        parameters=sum(parameter.numel() for parameter in model.parameters()),
        shape={field: getattr(config, field) for field in SHAPE},
        is_adapter=hasattr(model, "peft_config"),
    )
    (Path(folder) / "README.md").write_text(card, encoding="utf-8")


def eval_results(direction: str, scores: Scores, dataset: str | None, task: str) -> list[EvalResult]:
    def result(name: str, value: float, signature: str | None) -> EvalResult:
        return EvalResult(
            task_type=task,
            dataset_type=dataset or "custom",
            dataset_name=f"{dataset or 'Own data'} (validation pairs)",
            dataset_config=direction.replace(" ", "-") or None,
            metric_type=name.lower(),
            metric_name=name,
            metric_value=round(float(value), 2),
            metric_args={"signature": signature} if signature else None,
        )

    return [result(LABELS[name], value, scores.signatures.get(name)) for name, value in scores.values.items()]


def as_text(text: str) -> str:
    """One line, in which nothing is read as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&#!$~:@]", r"\\\g<0>", " ".join(text.split()))


def as_block(settings: dict[str, Any]) -> str:
    """An indented code block, which unlike a fenced one cannot be ended by what it holds."""
    return textwrap.indent(yaml.safe_dump(settings, allow_unicode=True, sort_keys=False, width=200), "    ").rstrip()
