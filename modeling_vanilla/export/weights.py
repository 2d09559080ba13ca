"""A model's weights in the plain form that other runtimes expect."""

import copy

import torch
from torch import Tensor

from ..model.configuration_transformer import VanillaConfig
from ..model.modeling_transformer import VanillaForConditionalGeneration, sinusoids
from ..pretrained.building import build_around
from .changes import require_unchanged

MAX_POSITIONS = 1024  # every format holds sinusoids as a table


def plain_copy(model: VanillaForConditionalGeneration) -> VanillaForConditionalGeneration:
    """The model in fp32, on the CPU and in evaluation mode. The caller's stays as it is."""
    require_unchanged(model)
    # Copies, because layers may share a weight and Marian's files cannot.
    weights = {name: weight.to("cpu", torch.float32, copy=True) for name, weight in model.state_dict().items()}
    config = copy.deepcopy(model.config)
    config.tie_word_embeddings &= not model.has_come_apart()
    return build_around(VanillaForConditionalGeneration, config, weights)


def position_table(config: VanillaConfig, learned: Tensor | None) -> Tensor:
    """A row for each position, from the first. A runtime's own sinusoids may be laid out otherwise."""
    if learned is not None:
        return learned[config.first_position :]
    positions = torch.arange(MAX_POSITIONS) + config.first_position
    return sinusoids(positions, config.d_model, config.sinusoid_layout).float()


def widen_heads(weights: dict[str, Tensor], config: VanillaConfig, width: int) -> dict[str, Tensor]:
    """Makes d_k and d_v both `width`. The added channels are zero, and the queries make up for the new √d_k."""

    def widened(weight: Tensor, dim: int) -> Tensor:
        heads = weight.movedim(dim, -1).unflatten(-1, (config.num_heads, -1))
        if heads.shape[-1] == width:
            return weight
        return torch.nn.functional.pad(heads, (0, width - heads.shape[-1])).flatten(-2).movedim(-1, dim).contiguous()

    result = dict(weights)
    for name, weight in weights.items():
        if ".q_proj." in name:
            result[name] = widened(weight, 0) * (width * config.num_heads / len(weight)) ** 0.5
        elif ".k_proj." in name or ".v_proj." in name:
            result[name] = widened(weight, 0)
        elif name.endswith(".out_proj.weight"):
            result[name] = widened(weight, 1)
    return result
