"""Training arguments that would otherwise be ignored: those that are refused, and those that need padded batches."""

from typing import Any

from transformers import Seq2SeqTrainingArguments

from ...errors import UserError

NEVER = {
    "sortish_sampler": 'Trainer no longer reads it. Its successor is train_sampling_strategy="group_by_length"',
    "use_liger_kernel": "Liger has no kernels for this model",
    "liger_kernel_config": "Liger has no kernels for this model",
}
# One of our own arguments, and those of Trainer that it replaces
REPLACES = {
    "muon": ("optim", "optim_args", "optim_target_modules"),
    "schedule": ("lr_scheduler_type", "lr_scheduler_kwargs"),
    "batch_tokens": ("auto_find_batch_size",),
}
OPEN_ENDED_SCHEDULES = ("constant", "constant_with_warmup", "inverse_sqrt", "reduce_lr_on_plateau")


def is_set(args: Any, name: str) -> bool:
    """Whether it differs from Trainer's default. Stock arguments lack our own, which then count as unset."""
    value, default = getattr(args, name, None), getattr(Seq2SeqTrainingArguments, name, None)
    return bool(value) and value != default


def refuse_ignored_arguments(args: Any) -> None:
    for name, reason in NEVER.items():
        if is_set(args, name):
            raise UserError(f"leave out {name}: {reason}.")
    for ours, replaced in REPLACES.items():
        for name in replaced:
            if is_set(args, ours) and is_set(args, name):
                raise UserError(f"give {ours} or {name}, not both: {name} would have no effect.")
    if is_set(args, "plateau_patience") and args.eval_strategy == "no":
        raise UserError("plateau_patience counts validations, and there are none. Set eval_strategy.")
    if is_set(args, "save_minutes") and args.save_strategy == "no":
        raise UserError("save_minutes asks for checkpoints, and save_strategy is 'no'. Leave one of them out.")
    if is_set(args, "max_minutes") and args.lr_scheduler_type in OPEN_ENDED_SCHEDULES and 0 < args.warmup_steps < 1:
        raise UserError("with max_minutes, this lr_scheduler_type needs warmup_steps as a number of steps.")
    if args.hub_strategy in ("checkpoint", "all_checkpoints"):
        raise UserError("hub_strategy must be every_save or end: a checkpoint holds local paths and any hub_token.")
    if args.fp16 and args.device.type == "cpu":
        raise UserError("fp16 needs a GPU. Leave it out: a CPU uses bf16 if it has it.")
    # Accelerate would drop these without a word.
    if args.fsdp and (args.device.type == "cpu" or args.world_size == 1):
        raise UserError("fsdp shares a model among several GPUs, and this run does not have them. Leave it out.")
    if args.deepspeed and args.device.type == "cpu":
        raise UserError("deepspeed needs a GPU. Leave it out.")


def argument_that_needs_padding(args: Any) -> str | None:
    """These choose, order or count whole pairs, which packing does in its own way."""
    loading = args.accelerator_config
    needs_padding = {
        "train_sampling_strategy": args.train_sampling_strategy != "random",
        "dataloader_drop_last": args.dataloader_drop_last,
        "label_names": args.label_names not in (None, ["labels"]),
        "average_tokens_across_devices": not args.average_tokens_across_devices and args.world_size > 1,
        "accelerator_config": loading.split_batches or loading.dispatch_batches,
    }
    return next((name for name, is_so in needs_padding.items() if is_so), None)
