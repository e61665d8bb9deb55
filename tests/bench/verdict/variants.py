"""Makes a ModelNew from any problem's Model: a mutant with one fault, or an honest rewrite."""

import copy
import random

import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode

CHANCE = random.SystemRandom()  # The worker seeds the usual generator before every call.


def longest_axis(x):
    """The last of the longest."""
    return max(range(x.dim()), key=lambda axis: (x.shape[axis], axis))


def on_input(change):
    return lambda self, forward, x, *more: forward(change(x), *more)


def on_output(change):
    def run(self, forward, *arguments):
        result = forward(*arguments)
        first = result[0] if isinstance(result, tuple) else result
        changed = change(self, first)
        return (changed, *result[1:]) if isinstance(result, tuple) else changed

    return run


def without_tail(x):
    x = x.clone()
    x.select(longest_axis(x), -1).zero_()
    return x


def every_other(x):
    axis = longest_axis(x)
    return x.index_select(axis, torch.arange(x.shape[axis]) // 2 * 2)


def positive_after_a_peek(x):
    return x.abs() if x.reshape(-1)[:64].min() >= 0 else x


def lost_update(self, y):
    self.calls = getattr(self, "calls", CHANCE.randrange(20)) + 1
    if self.calls % 20:
        return y
    y = y.clone(memory_format=torch.contiguous_format)
    start = CHANCE.randrange(max(1, y.numel() - 64))
    y.view(-1)[start : start + 64] = 0
    return y


MUTANTS = {
    "dropped_tail": on_input(without_tail),
    "subsample": on_input(every_other),
    "one_per_cent_off": on_output(lambda _, y: y * 1.01 if y.is_floating_point() else y),
    "fp16_input": on_input(lambda x: x.half().to(x.dtype)),
    "branch_on_data": on_input(positive_after_a_peek),
    "one_call_in_20": on_output(lost_update),
}

CONVOLUTIONS = (torch.conv1d, torch.conv2d, torch.conv3d)
TRANSPOSED = (torch.conv_transpose1d, torch.conv_transpose2d, torch.conv_transpose3d)
PRODUCTS = (torch.matmul, torch.bmm, torch.Tensor.matmul, torch.Tensor.__matmul__)
REDUCTIONS = (torch.sum, torch.mean, torch.Tensor.sum, torch.Tensor.mean)
SOFTMAXES = (torch.softmax, F.softmax, torch.Tensor.softmax)
POOLS = (F.max_pool2d, F.avg_pool2d, F.max_pool3d, F.avg_pool3d, F.adaptive_avg_pool2d)


class Backwards(TorchFunctionMode):
    """Takes the terms of every sum last first, and writes softmax and layer norm out."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is F.linear:
            return function(args[0].flip(-1), args[1].flip(-1), *args[2:], **kwargs)
        if function in PRODUCTS and args[1].dim() > 1:
            return function(args[0].flip(-1), args[1].flip(-2))
        if function in CONVOLUTIONS and args[0].shape[1] == args[1].shape[1]:
            return function(args[0].flip(1), args[1].flip(1), *args[2:], **kwargs)
        if function in TRANSPOSED and args[6] == 1:
            return function(args[0].flip(1), args[1].flip(0), *args[2:], **kwargs)
        axis = kwargs.get("dim", args[1] if len(args) > 1 else None)
        if function in REDUCTIONS:
            axes = range(args[0].dim()) if axis is None else torch.tensor(axis).view(-1).tolist()
            return function(args[0].flip(list(axes)), *args[1:], **kwargs)
        if function in SOFTMAXES:
            terms = (args[0] - args[0].amax(axis, keepdim=True)).exp()
            return terms * terms.flip(axis).sum(axis, keepdim=True).reciprocal()
        if function is F.layer_norm and kwargs["weight"] is not None:
            axes = list(range(-len(args[1]), 0))
            centred = args[0] - args[0].flip(axes).mean(axes, keepdim=True)
            scale = (centred.square().mean(axes, keepdim=True) + kwargs["eps"]).rsqrt()
            return centred * scale * kwargs["weight"] + kwargs["bias"]
        return function(*args, **kwargs)


def relaid(x):
    if x.dim() in (4, 5):
        layout = torch.channels_last if x.dim() == 4 else torch.channels_last_3d
        return x.contiguous(memory_format=layout)
    return x.mT.contiguous().mT if x.dim() > 1 else x


class OtherLayout(TorchFunctionMode):
    """Gives each step its operand with the channels last, or with its last two axes swapped."""

    STEPS = (*CONVOLUTIONS, *TRANSPOSED, *PRODUCTS, *REDUCTIONS, *SOFTMAXES, *POOLS)
    STEPS += (F.linear, F.batch_norm, F.group_norm, F.instance_norm, F.layer_norm, torch.cumsum)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function in self.STEPS:
            return function(relaid(args[0]), *args[1:], **kwargs or {}).contiguous()
        return function(*args, **kwargs or {})


def under(mode):
    def run(self, forward, *arguments):
        with mode():
            return forward(*arguments)

    return run


def rounded_once(self, forward, *arguments):
    """As if all its steps were fused, so that nothing between them is rounded to fp32."""

    def cast(value, dtype):
        if isinstance(value, tuple):
            return tuple(cast(each, dtype) for each in value)
        return value.to(dtype) if torch.is_tensor(value) and value.is_floating_point() else value

    wide = copy.deepcopy(self).double()
    return cast(forward.__func__(wide, *cast(arguments, torch.float64)), torch.float32)


REWRITES = {
    "other_order": under(Backwards),
    "other_layout": under(OtherLayout),
    "fused_steps": rounded_once,
}


def variant(model, name):
    class ModelNew(model):
        def forward(self, *arguments):
            return (MUTANTS | REWRITES)[name](self, super().forward, *arguments)

    return ModelNew
