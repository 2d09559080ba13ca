"""A dropout mask is a hash of each element's place and a seed. The backward pass makes it again, so none is kept."""

from typing import Any

import torch

from ..kernels.vectors import FLOAT, LANES, WORD, Code, Vector, always, operation
from .windows import NUMBER

# Of Wellons' `lowbias32`, in which each bit of the input flips each bit of the output about half the time
MULTIPLIERS = (0x7FEB352D, 0x846CA68B)


def draw_seed(rate: float) -> int:
    """From torch's generator, so that seeding, resuming and gradient checkpointing work as usual."""
    return int(torch.randint(2**63 - 1, ())) if rate else 0


@operation(always(Vector(LANES)))
def mask_at(code: Code, place: Any, seed: Any, rate: Any) -> Any:
    """For the elements from `place` on: 0 with the probability `rate`, and else 1 / (1 - rate)."""
    builder = code.builder

    def lanes(number: Any) -> Any:
        return code.spread(WORD(number) if isinstance(number, int) else builder.trunc(number, WORD), LANES)

    bits = builder.add(lanes(place), lanes(0).type(list(range(LANES))))
    for key, shift, multiplier in zip((seed, builder.lshr(seed, NUMBER(32))), (16, 15), MULTIPLIERS, strict=True):
        bits = builder.add(bits, lanes(key))
        bits = builder.mul(builder.xor(bits, builder.lshr(bits, lanes(shift))), lanes(multiplier))
    threshold = builder.fptosi(builder.fmul(rate, rate.type(2**32)), NUMBER)
    scale = builder.fptrunc(builder.fdiv(rate.type(1), builder.fsub(rate.type(1), rate)), FLOAT)
    is_kept = builder.icmp_unsigned(">=", bits, lanes(threshold))
    return builder.select(is_kept, code.spread(scale, LANES), code.spread(FLOAT(0), LANES))
