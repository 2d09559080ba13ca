"""`vanilla train` as one call: from a recipe to a model folder."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from transformers.integrations import get_reporting_integration_callbacks
from transformers.trainer_utils import get_last_checkpoint
from transformers.utils import logging

from ...console import console, notice
from ...data.multilingual import listed
from ...errors import UserError
from ..hub import upload
from ..licenses import check_license
from ..trainer.arguments import VanillaTrainingArguments
from ..trainer.conflicts import argument_that_needs_padding
from ..trainer.progress_bar import describe
from ..trainer.pushing import repository_for
from ..trainer.ranks import on_first_rank
from ..trainer.schedule import stock_scheduler
from ..trainer.sharding import is_launched_sharded
from ..trainer.vanilla_trainer import VanillaTrainer
from .averaging import Snapshots
from .finishing import finish
from .generated import with_back_translations, with_teachers_pairs
from .identity import Request, as_format_1_read, request_of
from .plan import micro_batches
from .preparation import PreparedRun, check_and_read, initial_model, prepare, with_swaps
from .recipe import Recipe, read_recipe
from .result import Result, recall
from .reverse import SHARE, reverse_recipe, with_share_of_time
from .run_folder import RunFolder
from .starting_model import StartingModel
from .texts import Texts

DEFAULTS = {"eval_strategy": "steps", "eval_steps": 0.1, "logging_steps": 25, "save_total_limit": 1, "save_minutes": 10}


def train(recipe: str | Path | None = None, **options: Any) -> Result | None:
    """Trains or resumes the run that the recipe and the options describe. Only the first process gets a result."""
    return carry_out(read_recipe(recipe, **options))


def carry_out(wanted: Recipe) -> Result | None:
    folder = RunFolder(wanted.output_dir)
    start, teacher = (StartingModel(source) if source else None for source in (wanted.model, wanted.teacher))
    # This checks the options and joins the other processes. The plan will choose the real warm-up.
    args = training_arguments(wanted, folder, {"warmup_steps": 1})
    with ExitStack() as stack:
        stack.callback(setattr, console, "quiet", console.quiet)
        console.quiet |= args.process_index > 0
        if logging.is_progress_bar_enabled():  # transformers would draw a bar for every file that it saves
            logging.disable_progress_bar()
            stack.callback(logging.enable_progress_bar)
        stack.callback(folder.lock.release)

        repo_id, request = on_first_rank(lambda: begin(wanted, start, teacher, folder, args))
        result = None
        if on_first_rank(folder.is_finished):
            notice(f"The run in {folder.root} is already finished.")
        else:
            texts = on_first_rank(lambda: check_and_read(wanted, start, teacher, folder))
            if texts.monolingual:
                texts = back_translate(wanted, start, texts, folder, args)
                wanted = with_share_of_time(wanted, 1 - SHARE)
            if teacher:
                texts = on_first_rank(lambda: with_teachers_pairs(texts, teacher, folder, args.device))
            prepared = on_first_rank(lambda: prepare(wanted, start, teacher, texts, request, folder, args))
            trainer = fit(wanted, start, prepared, folder)
            if args.process_index == 0:
                result = finish(wanted, start, teacher, prepared, folder, trainer, repo_id)
        if args.process_index > 0:
            return None
        folder.remove_private_files()
        if result is None:
            result = recall(folder, (wanted.validation_corpora or wanted.corpora)[0], args.device)
        url = None
        if repo_id:
            private = args.hub_private_repo is not False
            url = upload(folder.root, repo_id, private=private, token=args.hub_token, revision=args.hub_revision)
        return replace(result, output_dir=wanted.output_dir, url=url)


def back_translate(recipe: Recipe, start: StartingModel | None, texts: Texts, folder: RunFolder, args: Any) -> Texts:
    reverse = on_first_rank(lambda: reverse_recipe(recipe, texts, start, folder))
    if not on_first_rank(RunFolder(reverse.output_dir).is_finished):
        notice(f"Training the reverse model first, from {listed([reverse.corpora[0].languages])}.")
        carry_out(reverse)
    return on_first_rank(lambda: with_back_translations(texts, StartingModel(reverse.output_dir), folder, args.device))


def training_arguments(recipe: Recipe, folder: RunFolder, chosen: dict[str, Any]) -> VanillaTrainingArguments:
    settings = {**DEFAULTS, **chosen, **recipe.training, "output_dir": str(folder.checkpoints)}
    if folder.is_format_1():
        settings = as_format_1_read(settings)
    settings.setdefault("save_strategy", "epoch" if settings["eval_strategy"] == "epoch" else "steps")
    settings.setdefault("save_steps", settings["eval_steps"])
    for name, strategy in (("plateau_patience", "eval_strategy"), ("save_minutes", "save_strategy")):
        if settings[strategy] == "no":  # drop our own choice, which would be refused
            settings[name] = recipe.training.get(name)
    settings["push_to_hub"] = False  # the chosen weights are uploaded at the end, not each checkpoint
    try:
        return VanillaTrainingArguments(**settings)
    except (ValueError, ImportError) as error:
        raise UserError(str(error)) from error


def refuse_unusable(args: Any, given: dict[str, Any]) -> None:
    """Trainer would find these after the data is prepared, or not at all."""
    if args.save_strategy == "best":
        raise UserError("leave out save_strategy: a run resumes from its last checkpoint, and keeps the best weights.")
    if args.fsdp or args.deepspeed or is_launched_sharded():
        raise UserError("leave out fsdp and deepspeed: the first process averages and scores whole weights.")
    if (name := argument_that_needs_padding(args)) and "per_device_train_batch_size" not in given:
        raise UserError(f"{name} needs padded batches. Give their size too, with --per-device-train-batch-size N.")
    try:
        for callback in get_reporting_integration_callbacks(args.report_to):
            callback()
    except (ValueError, RuntimeError) as error:
        raise UserError(f"report_to: {error}") from error
    try:
        stock_scheduler(args, 1.0)
    except (ValueError, TypeError) as error:
        raise UserError(f"lr_scheduler_kwargs does not suit {args.lr_scheduler_type.value}: {error}") from error


def begin(
    recipe: Recipe, start: StartingModel | None, teacher: StartingModel | None, folder: RunFolder, args: Any
) -> tuple[str | None, Request]:
    """Finds the mistakes that need no data and claims the folder. Returns where to upload, and the run's identity."""
    refuse_unusable(args, recipe.training)
    if start and folder.root.resolve().is_relative_to(Path(start.source).resolve()):
        raise UserError(f"--output-dir must lie outside {recipe.model}: the starting model is never changed.")
    wants_upload = recipe.training.get("push_to_hub")
    # A started run goes on with the licence that it was given, unless the Hub must accept it.
    if recipe.license and (wants_upload or not folder.is_started()):
        check_license(recipe.license)
    elif wants_upload and start and isinstance(start.credit.license, str):
        check_license(start.credit.license)
    repo_id = repository_for(folder.root, args.hub_model_id, args.hub_token) if wants_upload else None
    request = request_of(recipe, start, teacher, format_1=folder.is_format_1())
    folder.claim(request)
    return repo_id, request


def fit(recipe: Recipe, start: StartingModel | None, prepared: PreparedRun, folder: RunFolder) -> VanillaTrainer:
    args = training_arguments(recipe, folder, prepared.plan.training)
    args.hub_token = None  # or every checkpoint would hold it
    model, tokenizer = initial_model(start, prepared, folder, args.seed)
    if args.batch_tokens and "gradient_accumulation_steps" not in recipe.training:
        args.gradient_accumulation_steps = micro_batches(model.config, args.batch_tokens, args)
    describe(model, args, is_new=recipe.model is None)
    trainer = VanillaTrainer(
        model,
        args,
        train_dataset=with_swaps(prepared, model.config, tokenizer, args.seed),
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
