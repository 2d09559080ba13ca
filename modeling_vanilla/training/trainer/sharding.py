"""What cannot be right under FSDP or DeepSpeed. A launcher can turn either on, so Accelerate's state is read."""

from typing import Any

from accelerate.utils import parse_flag_from_env

from ...errors import UserError
from .arguments import Additions

PLAIN = "Leave it out: several GPUs then each hold the whole model."


def is_launched_sharded() -> bool:
    return parse_flag_from_env("ACCELERATE_USE_FSDP") or parse_flag_from_env("ACCELERATE_USE_DEEPSPEED")


def refuse_wrong_sharding(state: Any, args: Any, config: Any) -> None:
    """`state` is `Accelerator.state`."""
    fsdp, deepspeed = getattr(state, "fsdp_plugin", None), getattr(state, "deepspeed_plugin", None)
    additions, layout = Additions.of(args), getattr(state, "parallelism_config", None)
    if layout is not None and layout.non_data_parallel_size > 1:
        raise UserError(f"parallelism_config cuts rows or layers apart, which this model does not support. {PLAIN}")
    if additions.muon and (fsdp or deepspeed):
        raise UserError(f"muon needs whole matrices, and {'fsdp' if fsdp else 'deepspeed'} cuts them into shards.")

    if fsdp and fsdp.fsdp_version != 2:
        raise UserError("fsdp must be version 2: under version 1, the processes could disagree on skipping a step.")
    if fsdp and config.tie_word_embeddings:
        # Accelerate groups the output layer with one embedding, and the stacks' embeddings share its matrix too.
        raise UserError(f"fsdp cannot shard a model with tie_word_embeddings. {PLAIN}")

    if deepspeed:
        settings = deepspeed.deepspeed_config
        if deepspeed.zero_stage == 3:
            raise UserError("deepspeed must use ZeRO stage 2 or lower: stage 3 hides the weights that the loss reads.")
        if "scheduler" in settings and (additions.schedule or additions.max_minutes):
            name = "schedule" if additions.schedule else "max_minutes"
            raise UserError(f"the scheduler in the deepspeed config would ignore {name}. Take it out of the config.")
        if ("optimizer" in settings or "scheduler" in settings) and args.learning_rate is None:
            raise UserError("give learning_rate: deepspeed fills in its config before a default can be chosen.")
