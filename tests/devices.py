"""What a GPU would notice, on the CPU: reads by the host, and tensors that meet on different devices."""

import contextlib
import functools
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_map

READS = {"item", "tolist", "numpy", "cpu", "equal", "nonzero", "__bool__", "__int__", "__float__", "__index__"}


class Waits(TorchFunctionMode):
    """Counts the calls that would wait for a GPU. Any tensor is on it, unless it was made for the host or read back."""

    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        on_host = bool(args) and getattr(args[0], "on_host", False)
        uploads = (name == "tensor" and isinstance(kwargs.get("device"), torch.device)) or name == "new_tensor"
        self.count += uploads or (name in READS and not on_host)
        result = function(*args, **kwargs)
        if name == "cpu":
            result = result.clone()
        if name == "cpu" or (on_host and name != "to"):
            for part in tree_flatten(result)[0]:
                if isinstance(part, torch.Tensor):
                    part.on_host = True
        return result

    def excluding(self, owner, name):
        """A context in which the waits inside a method are not counted."""

        @functools.wraps(method := getattr(owner, name))
        def uncounted(*args, **kwargs):
            before, result = self.count, method(*args, **kwargs)
            self.count = before
            return result

        return mock.patch.object(owner, name, uncounted)


SECOND = torch.device("meta")


class OnSecond(torch.Tensor):
    """Claims to be on another device, and holds its values on the CPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl  # noqa: SLF001

    def __new__(cls, values):
        made = torch.Tensor._make_wrapper_subclass(  # noqa: SLF001
            cls, values.shape, strides=values.stride(), dtype=values.dtype, device=SECOND
        )
        made.held = values
        return made

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return dispatch(function, args, kwargs or {})


def dispatch(function, args, kwargs):
    """As between GPUs, only a copy or a tensor with no dimensions may cross."""
    tensors = [one for one in tree_flatten((args, kwargs))[0] if isinstance(one, torch.Tensor)]
    places = {isinstance(one, OnSecond) for one in tensors if one.ndim}
    if len(places) > 1 and function is not torch.ops.aten.copy_.default:
        raise RuntimeError(f"{function} got tensors on two devices")
    second = any(isinstance(one, OnSecond) for one in tensors)
    if kwargs.get("device") is not None:
        second, kwargs = kwargs["device"] == SECOND, {**kwargs, "device": torch.device("cpu")}
    plain, keywords = tree_map(lambda one: one.held if isinstance(one, OnSecond) else one, (args, kwargs))
    result = function(*plain, **keywords)
    return tree_map(lambda one: OnSecond(one) if second and isinstance(one, torch.Tensor) else one, result)


class TwoDevices(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return dispatch(function, args, kwargs or {})


class Uploads(TorchFunctionMode):
    """`torch.tensor`, and indexing by a list, make a tensor where the dispatcher does not see it."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.tensor and kwargs.get("device") == SECOND:
            return function(*args, **{**kwargs, "device": "cpu"}).to(SECOND)
        if function is torch.Tensor.__getitem__ and isinstance(args[0], OnSecond) and isinstance(args[1], tuple):
            args = args[0], tuple(torch.tensor(one).to(SECOND) if isinstance(one, list) else one for one in args[1])
        return function(*args, **kwargs)


@contextlib.contextmanager
def spread(model):
    """The later half of the decoder, its norm and its head on the second device, their inputs moved to it."""

    def move(_, args, kwargs):
        return tree_map(lambda one: one.to(SECOND) if isinstance(one, torch.Tensor) else one, (args, kwargs))

    decoder = model.model.language_model
    with torch.no_grad(), TwoDevices(), Uploads():
        for module in (*decoder.layers[len(decoder.layers) // 2 :], decoder.norm, model.lm_head):
            module.register_forward_pre_hook(move, with_kwargs=True)
            for part in module.modules():
                for name, weight in list(part.named_parameters(recurse=False)):
                    delattr(part, name)
                    setattr(part, name, weight.detach().to(SECOND))
        yield
