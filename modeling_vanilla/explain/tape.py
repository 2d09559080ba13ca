"""Records a forward pass without taking part in it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


class RecordedCall(NamedTuple):
    name: str
    args: tuple[Any, ...]
    result: Any


class Tape(TorchFunctionMode):
    """Every call of a torch function, in order, and what went into and came out of each module."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[RecordedCall] = []
        self.inputs: dict[nn.Module, Tensor] = {}
        self.outputs: dict[nn.Module, Tensor] = {}
        self._starts: dict[nn.Module, int] = {}
        self._ends: dict[nn.Module, int] = {}

    @contextmanager
    def watching(self, model: nn.Module) -> Iterator[None]:
        with ExitStack() as hooks:
            for module in model.modules():
                hooks.enter_context(module.register_forward_pre_hook(self._start))
                hooks.enter_context(module.register_forward_hook(self._end))
            with self:
                yield

    def within(self, module: nn.Module, name: str) -> list[RecordedCall]:
        """The calls of the function `name` that `module` made."""
        return [call for call in self.calls[self._starts[module] : self._ends[module]] if call.name == name]

    def maker_of(self, tensor: Tensor) -> RecordedCall:
        return next(call for call in self.calls if call.result is tensor)

    def first_use_of(self, tensor: Tensor) -> RecordedCall:
        return next(call for call in self.calls if isinstance(call.result, Tensor) and call.args[0] is tensor)

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if args:
            self.calls.append(RecordedCall(func.__name__, args, result))
        return result

    def _start(self, module: nn.Module, args: tuple) -> None:
        self._starts[module] = len(self.calls)

    def _end(self, module: nn.Module, args: tuple, output: Any) -> None:
        self._ends[module], self.outputs[module] = len(self.calls), output
        if args:
            self.inputs[module] = args[0]
