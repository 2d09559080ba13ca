"""The end of a run: its weights are chosen, and its folder becomes a model."""

from dataclasses import asdict, dataclass
from typing import Any

from ...atomic import written_aside
from ...errors import UserError
from ...evaluation.scoring import Scores
from ...pretrained.credit import Credit, read_credit
from ..card import CardFacts, write_card
from ..trainer.checkpoints import WRITE_ERRORS
from ..trainer.pushing import card_recipe
from ..trainer.vanilla_trainer import VanillaTrainer
from .averaging import Snapshots
from .curves import draw_curves
from .preparation import PreparedRun, initial_model
from .recipe import Recipe
from .run_folder import RunFolder
from .selection import candidates, keep_best, try_out

SAMPLES = 3


@dataclass(frozen=True)
class Result:
    output_dir: str
    kept: str  # which weights the folder holds
    scores: Scores  # on the validation pairs
    scores_before: Scores | None  # of the starting model, when fine-tuning
    scores_after: Scores  # of the best trained weights, which a fine-tuning run may not have kept
    samples: list[tuple[str, str, str]]  # source, translation, reference
    steps: int
    seconds: float
    target_tokens: int
    skipped_steps: int
    url: str | None = None


def finish(
    recipe: Recipe, prepared: PreparedRun, folder: RunFolder, trainer: VanillaTrainer, repo_id: str | None
) -> None:
    """Chooses the weights, writes the model folder, and only then records that the run is finished."""
    tokenizer, valid, state, args = trainer.processing_class, prepared.valid_text, trainer.state, trainer.args
    model = initial_model(recipe, prepared, folder, args.seed)[0].to(args.device)  # free of the trainer's wrappers
    options = candidates(trainer.model, Snapshots(folder.snapshots, prepared.plan.average_last), state)
    before = try_out("the starting model", model, tokenizer, valid, recipe.bleu_tokenizer) if recipe.model else None
    kept = after = keep_best(model, tokenizer, options, valid, recipe.bleu_tokenizer)
    if before and before.scores.chrf >= after.scores.chrf:
        kept, model = before, initial_model(recipe, prepared, folder, args.seed)[0]

    credit = read_credit(recipe.model) if recipe.model else Credit()
    facts = CardFacts(
        repo_id=repo_id,
        train_pairs=prepared.train_pairs,
        valid_pairs=len(valid),
        dataset=dataset if isinstance(dataset := recipe.corpora[0].dataset, str) else None,
        recipe={**card_recipe(args, state.global_step), "weights": kept.name},
        scores=kept.scores,
        **{**credit.metadata(), **({"license": recipe.license} if recipe.license else {})},
    )
    step = max(len(valid) // SAMPLES, 1)
    result = Result(
        output_dir=recipe.output_dir,
        kept=kept.name,
        scores=kept.scores,
        scores_before=before.scores if before else None,
        scores_after=after.scores,
        samples=list(zip(valid["source"], kept.translations, valid["target"], strict=True))[::step][:SAMPLES],
        steps=state.global_step,
        **asdict(trainer.budget.tally),
    )
    try:
        publish(folder, model, tokenizer, facts, credit)
        draw_curves(state.log_history, folder.root / "curves.png")
        folder.write("result", asdict(result))
    except WRITE_ERRORS as error:
        raise UserError(f"cannot write {folder.root}: {error}\nFree some space, then repeat the command.") from error


def publish(folder: RunFolder, model: Any, tokenizer: Any, facts: CardFacts, credit: Credit) -> None:
    # The config comes last: without it, the folder does not load.
    with written_aside(folder.root, exclusive=True, last="config.json") as aside:
        model.save_pretrained(aside)
        tokenizer.save_pretrained(aside)
        write_card(aside, model, facts)
        credit.copy_license_files(aside)
