"""`vanilla train` as one call: from a recipe to a model folder."""

import shutil
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from transformers.integrations import get_reporting_integration_callbacks
from transformers.trainer_utils import get_last_checkpoint
from transformers.utils import logging

from ..console import console, notice
from ..errors import UserError
from ..evaluation.scoring import Scores
from ..pretrained.credit import Credit, read_credit
from .arguments import UNLIMITED_STEPS, VanillaTrainingArguments
from .averaging import Snapshots
from .card import CardFacts, write_card
from .checkpoints import WRITE_ERRORS, flush_to_disk
from .curves import draw_curves
from .hub import upload
from .plan import Machine, micro_batches
from .preparation import Prepared, initial_model, prepare
from .ranks import on_first_rank
from .recipe import Recipe, read_recipe
from .run_folder import RunFolder, request_of
from .schedule import stock_scheduler
from .selection import candidates, keep_best, try_out
from .trainer import VanillaTrainer
from .uploads import card_recipe, repository_for

SAMPLES = 3
DEFAULTS = {"eval_strategy": "steps", "eval_steps": 0.1, "logging_steps": 25, "save_total_limit": 1, "save_minutes": 10}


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


def train(recipe: str | Path | None = None, **options: Any) -> Result | None:
    """Trains or resumes the run that the recipe and the options describe. Only the first process gets a result."""
    wanted = read_recipe(recipe, **options)
    folder = RunFolder(wanted.output_dir)
    # This checks the options and joins the other processes. The plan will choose the real warm-up.
    args = training_arguments(wanted, folder, {"warmup_steps": 1})
    with ExitStack() as stack:
        stack.callback(setattr, console, "quiet", console.quiet)
        console.quiet |= args.process_index > 0
        if logging.is_progress_bar_enabled():  # transformers would draw a bar for every file that it saves
            logging.disable_progress_bar()
            stack.callback(logging.enable_progress_bar)
        stack.callback(folder.lock.release)

        repo_id = on_first_rank(lambda: start(wanted, folder, args))
        if on_first_rank(folder.is_finished):
            notice(f"The run in {folder.root} is already finished.")
        else:
            prepared = on_first_rank(lambda: prepare(wanted, folder, Machine.of(args), args.seed))
            trainer = fit(wanted, prepared, folder)
            if args.process_index == 0:
                finish(wanted, prepared, folder, trainer, repo_id)
        if args.process_index > 0:
            return None
        url = None
        if repo_id:
            private = args.hub_private_repo is not False
            url = upload(folder.root, repo_id, private=private, token=args.hub_token, revision=args.hub_revision)
        saved = folder.read("result")
        saved.update({name: Scores(**value) for name, value in saved.items() if isinstance(value, dict)})
        return Result(**{**saved, "output_dir": wanted.output_dir, "url": url})


def training_arguments(recipe: Recipe, folder: RunFolder, chosen: dict[str, Any]) -> VanillaTrainingArguments:
    settings = {**DEFAULTS, **chosen, **recipe.training, "output_dir": str(folder.checkpoints)}
    settings.setdefault("save_strategy", "epoch" if settings["eval_strategy"] == "epoch" else "steps")
    settings.setdefault("save_steps", settings["eval_steps"])
    settings["push_to_hub"] = False  # the chosen weights are uploaded at the end, not each checkpoint
    try:
        return VanillaTrainingArguments(**settings)
    except (ValueError, ImportError) as error:
        raise UserError(str(error)) from error


def refuse_unusable(args: Any) -> None:
    """Trainer would find these after the data is prepared, or not at all."""
    if args.save_strategy == "best":
        raise UserError("leave out save_strategy: a run resumes from its last checkpoint, and keeps the best weights.")
    if args.fp16 and args.device.type == "cpu":
        raise UserError("fp16 needs a GPU. Leave it out: a CPU uses bf16 if it has it.")
    try:
        for callback in get_reporting_integration_callbacks(args.report_to):
            callback()
    except (ValueError, RuntimeError) as error:
        raise UserError(f"report_to: {error}") from error
    try:
        stock_scheduler(args, 1.0)
    except (ValueError, TypeError) as error:
        raise UserError(f"lr_scheduler_kwargs does not suit {args.lr_scheduler_type.value}: {error}") from error


def start(recipe: Recipe, folder: RunFolder, args: Any) -> str | None:
    """Finds the mistakes that need no data, claims the folder, and returns the repository to upload to."""
    refuse_unusable(args)
    if recipe.model and folder.root.resolve().is_relative_to(Path(recipe.model).resolve()):
        raise UserError(f"--output-dir must lie outside {recipe.model}: the starting model is never changed.")
    wants_upload = recipe.training.get("push_to_hub")
    repo_id = repository_for(folder.root, args.hub_model_id, args.hub_token) if wants_upload else None
    folder.claim(request_of(recipe))
    return repo_id


def fit(recipe: Recipe, prepared: Prepared, folder: RunFolder) -> VanillaTrainer:
    args = training_arguments(recipe, folder, prepared.plan.training)
    model, tokenizer = initial_model(recipe, prepared, folder, args.seed)
    if args.batch_tokens and "gradient_accumulation_steps" not in recipe.training:
        args.gradient_accumulation_steps = micro_batches(model.config, args.batch_tokens, args)
    describe(model, args, is_new=recipe.model is None)
    trainer = VanillaTrainer(
        model,
        args,
        train_dataset=prepared.train,
        eval_dataset=prepared.valid,
        processing_class=tokenizer,
        callbacks=[Snapshots(folder.snapshots, prepared.plan.average_last)],
    )
    checkpoint = on_first_rank(lambda: get_last_checkpoint(folder.checkpoints))
    if checkpoint:
        notice(f"Resuming from {checkpoint}.")
    try:
        trainer.train(checkpoint)
    except ImportError as error:  # of an optimiser from another package
        raise UserError(str(error)) from error
    return trainer


def describe(model: Any, args: Any, is_new: bool) -> None:
    config = model.config
    budgets = [f"{args.max_minutes:g} minutes"] if args.max_minutes else []
    if args.max_steps != UNLIMITED_STEPS:
        budgets.append(f"{args.max_steps:,} steps" if args.max_steps > 0 else f"{args.num_train_epochs:g} epochs")
    if args.plateau_patience and args.eval_strategy != "no":
        budgets.append("until validation stops improving")
    batch = f"{args.batch_tokens:,} tokens" if args.batch_tokens else f"{args.train_batch_size} pairs a device"
    rate = "" if args.learning_rate is None else f", peak rate {args.learning_rate:g}"
    notice(
        f"Model: {config.encoder_layers}+{config.decoder_layers} layers, d_model {config.d_model}, d_ff {config.d_ff}, "
        f"{config.num_heads} heads, vocabulary {config.vocab_size:,}, dropout {config.dropout:g} "
        f"({model.num_parameters():,} parameters)\n"
        f"Training: {' or '.join(budgets)}; {batch} a step; {'Muon' if args.muon else args.optim.value}, "
        f"{args.schedule or args.lr_scheduler_type.value} schedule{rate}, warm-up {args.warmup_steps:g}; "
        f"{'bf16' if args.bf16 else 'fp16' if args.fp16 else 'fp32'} on {args.world_size} x {args.device.type}"
    )
    if args.warmup_steps >= args.max_steps > 1:
        notice("The warm-up is as long as the whole run, so the rate never reaches its peak. Lower warmup_steps.")
    if args.warmup_steps == 0 and is_new and not config.pre_norm:
        notice("The paper's post-norm layers often fail to learn without a warm-up. Set warmup_steps, or pre_norm.")


def finish(recipe: Recipe, prepared: Prepared, folder: RunFolder, trainer: VanillaTrainer, repo_id: str | None) -> None:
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
    unfinished = folder.path / "model"
    shutil.rmtree(unfinished, ignore_errors=True)
    model.save_pretrained(unfinished)
    tokenizer.save_pretrained(unfinished)
    write_card(unfinished, model, facts)
    credit.copy_license_files(unfinished)
    flush_to_disk(unfinished)
    # The config comes last: without it, the folder does not load.
    for file in sorted(unfinished.iterdir(), key=lambda file: file.name == "config.json"):
        file.replace(folder.root / file.name)
    unfinished.rmdir()
