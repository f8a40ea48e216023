"""The fused RNN, and operators on padded sequences."""

import itertools
import math
import warnings
from typing import Literal

import torch
from torch import Tensor

from mxinspect.backends.refusals import projection_outside_lstm
from mxinspect.backends.torch.registry import Context, operator, require
from mxinspect.backends.torch.tensors import scalar_of
from mxinspect.ops import RNN_GATES


def _rnn_weights(
    packed: Tensor, widths: list[int], rows: int, cell: int, projection: int | None
) -> list[Tensor]:
    """In PyTorch's order. `widths` has the input's features for each layer and direction.

    MXNet packs the matrices of all of them, and then two biases for each. The gates are in the same order.
    """
    others = [(rows, projection), (projection, cell)] if projection else [(rows, cell)]
    shapes = [shape for width in widths for shape in ((rows, width), *others)]
    *parts, biases = packed.split([*map(math.prod, shapes), 2 * len(widths) * rows])
    matrices = map(torch.reshape, parts, shapes)
    weights = []
    for pair in biases.reshape(-1, 2, rows):
        of_input, of_state, *projecting = itertools.islice(matrices, 1 + len(others))
        weights += [of_input, of_state, *pair, *projecting]
    return weights


@operator("RNN", refuses=projection_outside_lstm)
def rnn(
    x: Tensor,
    packed: Tensor,
    *states: Tensor,
    mode: Literal["lstm", "gru", "rnn_tanh", "rnn_relu"],
    state_size: int,
    num_layers: int,
    bidirectional: bool,
    p: float,
    state_outputs: bool,
    projection_size: int | None,
    lstm_state_clip_min: Literal[None],
    lstm_state_clip_max: Literal[None],
    use_sequence_length: bool,
    context: Context,
) -> list[Tensor]:
    directions = 1 + bidirectional
    widths = [x.shape[2]] * directions
    widths += [directions * (projection_size or state_size)] * (directions * (num_layers - 1))
    weights = _rnn_weights(packed, widths, len(RNN_GATES[mode]) * state_size, state_size, projection_size)
    if use_sequence_length:  # PyTorch wants the longest sequence first
        lengths = _within(states[-1].long(), x.shape[0]).cpu()
        ragged = torch.nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
        states = tuple(state[:, ragged.sorted_indices] for state in states[:-1])
    first = [state.contiguous() for state in states] if mode == "lstm" else states[0].contiguous()
    # cuDNN has gradients only in training mode, so that is asked for whenever they may be needed.
    dropout, training = p if context.training else 0.0, context.training or torch.is_grad_enabled()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")
        warnings.filterwarnings("ignore", "LSTM with projections is not supported with oneDNN")
        kernel, settings = getattr(torch, mode), (True, num_layers, dropout, training, bidirectional)
        if use_sequence_length:
            y, *last = kernel(ragged.data, ragged.batch_sizes, first, weights, *settings)
            y, _ = torch.nn.utils.rnn.pad_packed_sequence(ragged._replace(data=y), total_length=x.shape[0])
            last = [state[:, ragged.unsorted_indices] for state in last]
        else:
            y, *last = kernel(x, first, weights, *settings, False)
    return [y, *last] if state_outputs else [y]


def _steps_and_lengths(x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Both broadcast against `x`, which is time by batch by anything."""
    trailing = [1] * (x.ndim - 2)
    return torch.arange(x.shape[0], device=x.device).reshape(-1, 1, *trailing), lengths.long().reshape(
        1, -1, *trailing
    )


@operator("SequenceMask")
def sequence_mask(
    x: Tensor, lengths: Tensor | None = None, *, use_sequence_length: bool, value: float, axis: Literal[0, 1]
) -> Tensor:
    if lengths is None:
        return x
    steps, lengths = _steps_and_lengths(x.transpose(0, axis), lengths)
    return x.masked_fill((steps >= lengths).transpose(0, axis), scalar_of(value, x.dtype))


@operator("SequenceLast")
def sequence_last(
    x: Tensor, lengths: Tensor | None = None, *, use_sequence_length: bool, axis: Literal[0, 1]
) -> Tensor:
    x = x.transpose(0, axis)
    if lengths is None:
        return x[-1]
    return x.take_along_dim(_within(_steps_and_lengths(x, lengths)[1], x.shape[0]) - 1, 0)[0]


@operator("SequenceReverse")
def sequence_reverse(
    x: Tensor, lengths: Tensor | None = None, *, use_sequence_length: bool, axis: Literal[0]
) -> Tensor:
    if lengths is None:
        return x.flip(0)
    steps, lengths = _steps_and_lengths(x, lengths)
    return x.take_along_dim(
        torch.where(steps < lengths, _within(lengths, x.shape[0], 0) - 1 - steps, steps), 0
    )


def _within(lengths: Tensor, most: int, least: int = 1) -> Tensor:
    """MXNet would read outside the array, and on a GPU PyTorch would lose the device."""
    inside = (lengths >= least) & (lengths <= most)
    require(inside.all(), f"a sequence length is not from {least} to {most}")
    return lengths
