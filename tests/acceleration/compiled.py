import pytest

from modeling_vanilla.acceleration.cpu.kernels.compiling import has

needs_kernels = pytest.mark.skipif(not has("avx2"), reason="the kernels need an x86 processor with AVX2")


def program_of(model, dtype=None):
    """What the last call ran on the kernels, or None if it could not."""
    return model.engine.kept[model].by_dtype[dtype or model.dtype].program
