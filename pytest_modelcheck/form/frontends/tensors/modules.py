"""Check torch modules in evaluation mode, and leave them as they were found."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import nn


class _Found:
    """The mode of one module, and the tensors of its own that a call may change even in evaluation mode."""

    def __init__(self, module: Any) -> None:
        self.is_training = module.training
        tensors = dict(module.named_buffers(recurse=False))
        if getattr(module, "max_norm", None) is not None:  # an embedding rescales the rows that it reads
            tensors |= module.named_parameters(recurse=False)
        self._tensors = {
            name: (tensor, tensor.detach().clone())
            for name, tensor in tensors.items()
            if not nn.parameter.is_lazy(tensor) and tensor.layout == torch.strided and not tensor.is_meta
        }

    def restore(self, module: Any) -> None:
        module.training = self.is_training
        for name, (tensor, copy) in self._tensors.items():
            if getattr(module, name, None) is not tensor:
                setattr(module, name, tensor)
            if not torch.equal(tensor, copy):
                tensor.data = copy


@contextmanager
def evaluation_mode(function: Any) -> Iterator[None]:
    """Put in evaluation mode each module that is called, wherever the code keeps it, and restore it after."""
    found: WeakKeyDictionary[Any, _Found] = WeakKeyDictionary()

    def switch(module: Any, arguments: Any = None) -> None:
        if module.training or module not in found:
            for part in module.modules():
                if part not in found:
                    found[part] = _Found(part)
            if any(part.training for part in module.modules()):
                module.eval()

    try:
        for module in _modules_named_by(function):
            switch(module)
        with nn.modules.module.register_module_forward_pre_hook(switch):
            yield
    finally:
        for module, state in found.items():
            if state.is_training and not module.training:
                module.train()  # which a module may override
        # Modules may share a tensor, and its first copy has to win.
        for module, state in reversed(list(found.items())):
            state.restore(module)


def _modules_named_by(function: Any) -> list[Any]:
    """A method such as `net.predict` is called with no hook, so its module has to be found beforehand."""
    named = [function]
    if isinstance(function, partial):
        named = [function.func, *function.args, *function.keywords.values()]
    elif inspect.isfunction(function):
        with suppress(ValueError):  # a variable that is not yet assigned
            variables = inspect.getclosurevars(function)
            named = [*variables.nonlocals.values(), *variables.globals.values()]
    owners = (value.__self__ if inspect.ismethod(value) else value for value in named)
    return [owner for owner in owners if isinstance(owner, nn.Module)]
