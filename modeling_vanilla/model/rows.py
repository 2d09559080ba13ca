"""How a batch shrinks as its sentences finish."""

from torch import Tensor


def rounded_up(count: int, bits: int) -> int:
    """The next number with at most `bits` significant bits. With 2, that is 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on."""
    unit = 1 << max(0, count.bit_length() - bits)
    return -(-count // unit) * unit


class Rows:
    """The sentences that stay in a batch. The last ones move into the gaps, so that the rest are not copied."""

    def __init__(self, staying: Tensor) -> None:
        self.count = int(staying.sum())
        self.gaps = (~staying[: self.count]).nonzero()[:, 0]
        self.movers = staying[self.count :].nonzero()[:, 0] + self.count

    def select(self, tensor: Tensor, dim: int = 0) -> Tensor:
        """Overwrites `tensor`."""
        if len(self.gaps):
            sentences = tensor.transpose(0, dim)
            sentences[self.gaps] = sentences[self.movers]
        return tensor.narrow(dim, 0, self.count)
