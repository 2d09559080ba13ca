"""The end of a run: its weights are chosen, and its folder becomes a model."""

from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...atomic import written_aside
from ...data.multilingual import Multilingual, listed
from ...errors import UserError
from ...pretrained.credit import Credit, is_hub_id
from ..card import CardFacts, Teacher, write_card
from ..trainer.checkpoints import WRITE_ERRORS
from ..trainer.pushing import card_recipe
from ..trainer.vanilla_trainer import VanillaTrainer
from .averaging import Snapshots
from .curves import draw_curves
from .other_tasks import fit_output_limit
from .preparation import PreparedRun, initial_model
from .recipe import Recipe
from .result import Result, samples_of, store
from .run_folder import RunFolder
from .selection import (
    Validation,
    can_choose_length_penalty,
    candidates,
    choose_greedy_search,
    choose_length_penalty,
    keep_best,
    mean_of,
)
from .starting_model import StartingModel

SAMPLES = 3


def finish(
    recipe: Recipe,
    start: StartingModel | None,
    teacher: StartingModel | None,
    prepared: PreparedRun,
    folder: RunFolder,
    trainer: VanillaTrainer,
    repo_id: str | None,
) -> Result:
    """Chooses the weights, writes the model folder, and only then records that the run is finished."""
    tokenizer, valid, state, args = trainer.processing_class, prepared.texts.valid, trainer.state, trainer.args
    model = initial_model(start, prepared, folder, args.seed)[0].to(args.device)  # free of the trainer's wrappers
    if (alpha := recipe.gnmt_alpha) is not None:
        model.generation_config.gnmt_alpha, model.generation_config.length_penalty = alpha, None
    fit_output_limit(model, prepared.train)
    validation = Validation(model, tokenizer, valid, recipe.bleu_tokenizer)
    # A model that had to be given a direction or more tokens cannot be kept as it was.
    is_comparable = start and Multilingual.of(start.loaded[0].config) == Multilingual.of(model.config)
    is_comparable = is_comparable and "vocab_size" not in prepared.config
    first_scores, first_search = validation.scores() if is_comparable else {}, deepcopy(model.generation_config)
    snapshots = Snapshots(folder.snapshots, prepared.plan.average_last)
    kept, unrepaired = keep_best(validation, candidates(trainer.model, snapshots, state))
    if prepared.plan.chooses_length_penalty and can_choose_length_penalty(validation):
        alpha, unrepaired = choose_length_penalty(validation, unrepaired)
    if teacher:
        choose_greedy_search(validation, unrepaired)
    scores = validation.scores()
    before, after = mean_of(first_scores) if first_scores else None, mean_of(scores)
    if start and before and before.merit >= after.merit:
        kept, scores, alpha, model.generation_config = (
            "the starting model",
            first_scores,
            recipe.gnmt_alpha,
            first_search,
        )
        model.load_state_dict(start.loaded[0].state_dict())

    directions = {listed([direction]): each for direction, each in scores.items() if len(scores) > 1}
    counts, shown = prepared.pair_counts, next(iter(valid))
    credit = start.credit if start else Credit()
    facts = CardFacts(
        repo_id=repo_id,
        train_pairs=counts["given"],
        valid_pairs=len(validation),
        back_translated_pairs=counts["back-translated"] if recipe.monolingual else None,
        teacher=Teacher(public_name(teacher), counts["teacher"], teacher.credit) if teacher else None,
        dataset=dataset if isinstance(dataset := recipe.corpora[0].dataset, str) else None,
        recipe={**card_recipe(args, state.global_step), "weights": kept},
        scores=mean_of(scores),
        directions=directions,
        example=shown,
        **{**credit.metadata(), **({"license": recipe.license} if recipe.license else {})},
    )
    pairs = list(zip(valid[shown]["source"], valid[shown]["target"], strict=True))
    pairs = pairs[:: max(len(pairs) // SAMPLES, 1)][:SAMPLES]
    result = Result(
        output_dir=recipe.output_dir,
        kept=kept,
        scores=mean_of(scores),
        directions=directions,
        scores_before=before,
        scores_after=after,
        samples=samples_of(pairs, validation.translator(shown)),
        sample_direction=shown,
        steps=state.global_step,
        gnmt_alpha=alpha,
        num_beams=model.generation_config.num_beams if teacher else None,
        **asdict(trainer.budget.tally),
    )
    try:
        publish(folder, model, tokenizer, facts, credit)
        draw_curves(state.log_history, folder.root / "curves.png")
        store(asdict(result), folder)
    except WRITE_ERRORS as error:
        raise UserError(f"cannot write {folder.root}: {error}\nFree some space, then repeat the command.") from error
    return result


def public_name(model: StartingModel) -> str:
    """Its Hub id, or its folder's name without the path that leads there."""
    return model.source if is_hub_id(model.source) else Path(model.source).resolve().name


def publish(folder: RunFolder, model: Any, tokenizer: Any, facts: CardFacts, credit: Credit) -> None:
    # The config comes last: without it, the folder does not load.
    with written_aside(folder.root, exclusive=True, last="config.json") as aside:
        model.save_pretrained(aside)
        tokenizer.save_pretrained(aside)
        write_card(aside, model, facts)
        credit.copy_license_files(aside)
