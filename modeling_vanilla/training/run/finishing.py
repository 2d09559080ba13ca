"""The end of a run: its weights are chosen, and its folder becomes a model."""

from dataclasses import asdict
from typing import Any

from ...atomic import written_aside
from ...errors import UserError
from ...pretrained.credit import Credit
from ...translation.translator import Translator
from ..card import CardFacts, write_card
from ..trainer.checkpoints import WRITE_ERRORS
from ..trainer.pushing import card_recipe
from ..trainer.vanilla_trainer import VanillaTrainer
from .averaging import Snapshots
from .curves import draw_curves
from .preparation import PreparedRun, initial_model
from .recipe import Recipe
from .result import Result, samples_of, store
from .run_folder import RunFolder
from .selection import can_choose_length_penalty, candidates, choose_length_penalty, keep_best, try_out
from .starting_model import StartingModel

SAMPLES = 3


def finish(
    recipe: Recipe,
    start: StartingModel | None,
    prepared: PreparedRun,
    folder: RunFolder,
    trainer: VanillaTrainer,
    repo_id: str | None,
) -> Result:
    """Chooses the weights, writes the model folder, and only then records that the run is finished."""
    tokenizer, valid, state, args = trainer.processing_class, prepared.valid_text, trainer.state, trainer.args
    model = initial_model(start, prepared, folder, args.seed)[0].to(args.device)  # free of the trainer's wrappers
    if (alpha := recipe.gnmt_alpha) is not None:
        model.generation_config.gnmt_alpha, model.generation_config.length_penalty = alpha, None
    options = candidates(trainer.model, Snapshots(folder.snapshots, prepared.plan.average_last), state)
    before = try_out("the starting model", model, tokenizer, valid, recipe.bleu_tokenizer) if start else None
    kept = after = keep_best(model, tokenizer, options, valid, recipe.bleu_tokenizer)
    if start and before and before.scores.chrf >= after.scores.chrf:
        kept = before
        model.load_state_dict(start.loaded[0].state_dict())
    elif prepared.plan.chooses_length_penalty and can_choose_length_penalty(model, valid):
        kept = after = choose_length_penalty(model, tokenizer, kept, valid, recipe.bleu_tokenizer)
        alpha = model.generation_config.gnmt_alpha

    credit = start.credit if start else Credit()
    facts = CardFacts(
        repo_id=repo_id,
        train_pairs=prepared.train_pairs,
        valid_pairs=len(valid),
        dataset=dataset if isinstance(dataset := recipe.corpora[0].dataset, str) else None,
        recipe={**card_recipe(args, state.global_step), "weights": kept.name},
        scores=kept.scores,
        **{**credit.metadata(), **({"license": recipe.license} if recipe.license else {})},
    )
    pairs = list(zip(valid["source"], valid["target"], strict=True))[:: max(len(valid) // SAMPLES, 1)]
    result = Result(
        output_dir=recipe.output_dir,
        kept=kept.name,
        scores=kept.scores,
        scores_before=before.scores if before else None,
        scores_after=after.scores,
        samples=samples_of(pairs[:SAMPLES], Translator(model, tokenizer)),
        steps=state.global_step,
        gnmt_alpha=alpha,
        **asdict(trainer.budget.tally),
    )
    try:
        publish(folder, model, tokenizer, facts, credit)
        draw_curves(state.log_history, folder.root / "curves.png")
        store(asdict(result), folder)
    except WRITE_ERRORS as error:
        raise UserError(f"cannot write {folder.root}: {error}\nFree some space, then repeat the command.") from error
    return result


def publish(folder: RunFolder, model: Any, tokenizer: Any, facts: CardFacts, credit: Credit) -> None:
    # The config comes last: without it, the folder does not load.
    with written_aside(folder.root, exclusive=True, last="config.json") as aside:
        model.save_pretrained(aside)
        tokenizer.save_pretrained(aside)
        write_card(aside, model, facts)
        credit.copy_license_files(aside)
