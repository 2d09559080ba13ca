"""Whether a run on a CPU trains with the kernels of `acceleration/cpu/training`.

The answer follows from the run's settings, and not from what is already compiled, so a run resumes as it began.
"""

from typing import Any

from ...acceleration.precision import has_kernels
from ...console import notice
from .arguments import Additions

# Compiling takes about ten seconds, once for an installation. A shorter run would not win them back.
OPERATIONS_THAT_REPAY_COMPILING = 1e13
MINUTES_THAT_REPAY_COMPILING = 1


def kernels_pay(model: Any, tokens: float, minutes: float | None) -> bool:
    """For a run that may see so many target `tokens`, in at most so many `minutes`."""
    is_long = 6 * model.num_parameters() * tokens >= OPERATIONS_THAT_REPAY_COMPILING
    return is_long and (minutes is None or minutes >= MINUTES_THAT_REPAY_COMPILING) and has_kernels(model)


def kernel_forward(model: Any, args: Any, tokens: float) -> Any:
    """A stand-in for `model.forward`, or None. The kernels are compiled and checked here, before the clock starts."""
    additions = Additions.of(args)
    is_open = additions.compile_layers is None and not (args.torch_compile or args.fp16)
    if not (is_open and kernels_pay(model, tokens, additions.max_minutes)):
        return None
    from ...acceleration.cpu.training.self_check import kernel_fault  # Numba takes a while to import
    from ...acceleration.cpu.training.stand_ins import KernelForward

    try:
        fault = kernel_fault(model.config, args.bf16)
    except Exception as error:  # Numba could not compile for this processor
        fault = str(error).strip().partition("\n")[0] or type(error).__name__
    if fault:
        notice(f"Training goes on without the CPU kernels, more slowly, because they failed their check: {fault}.")
    return None if fault else KernelForward(model)
