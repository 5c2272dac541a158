"""The networks. Each turns days of the shape (days, batch, columns) into an embedding of `width` numbers."""

# PyTorch is an extra, so its classes are not known to the type checker.
# mypy: allow-subclassing-any

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from situgraph.recognizers.behaviour.windows import DAYS

_FILTERS = 8


def _he(layer: Any) -> Any:
    nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
    nn.init.zeros_(layer.bias)
    return layer


def head(*widths: int) -> nn.Module:
    layers = [step for pair in pairwise(widths) for step in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class Dropout(nn.Module):
    """Drops a quarter. One random word serves eight values, where PyTorch's own draws one for each."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        words = torch.empty(-(-values.numel() // 8), dtype=torch.int64, device=values.device).random_(-(2**63), None)
        kept = words.view(torch.uint8)[: values.numel()].view(values.shape).bitwise_and_(3).clamp_(max=1)
        return values * kept.to(values.dtype).mul_(4 / 3)


class DayConvolution(nn.Conv1d):
    """A convolution of width 3 over (channels, days, batch) as one matrix product, and a ReLU.

    With eight filters, the library's kernel spends most of its time on changing layouts.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(channels, _FILTERS, 3, padding=1)

    def forward(self, values: Tensor) -> Tensor:
        return _Convolved.apply(values, self.weight, self.bias)


class _Convolved(torch.autograd.Function):
    """The gradient is written out, since autograd would zero a whole tensor for each slice."""

    @staticmethod
    def forward(context: Any, values: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        matrix, flat = weight.permute(2, 0, 1).flatten(0, 1), values.flatten(1)
        before, same, after = (matrix @ flat).view(3, _FILTERS, *values.shape[1:])
        total = same + bias.view(-1, 1, 1)
        total[:, 1:].add_(before[:, :-1])
        total[:, :-1].add_(after[:, 1:])
        context.save_for_backward(matrix, flat, total.relu_())
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        matrix, flat, total = context.saved_tensors
        taps = total.new_empty(3, *total.shape)
        before, same, after = taps
        torch.sign(total, out=same).mul_(gradient)
        before[:, :-1], before[:, -1], after[:, 1:], after[:, 0] = same[:, 1:], 0, same[:, :-1], 0
        taps = taps.view(len(matrix), -1)
        of_values = (matrix.T @ taps).view(-1, *total.shape[1:]) if context.needs_input_grad[0] else None
        return of_values, (taps @ flat.T).view(3, _FILTERS, -1).permute(1, 2, 0), same.sum(dim=(1, 2))


class BatchNorm(nn.BatchNorm2d):
    """Over (channels, days, batch). That is a group norm of one large sample, whose kernel is six times as fast."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return super().forward(values[None])[0]
        count = len(values)
        normed, mean, scale = torch.native_group_norm(
            values.view(1, count, -1), self.weight, self.bias, 1, count, values.numel() // count, count, self.eps
        )
        self.running_mean.lerp_(mean.detach()[0], self.momentum)
        self.running_var.lerp_(scale.detach()[0].pow(-2), self.momentum)
        return normed.view(values.shape)


class _MaxOfPairs(torch.autograd.Function):
    """Max-pooling of two days in (channels, days, batch), where both are plain rows of memory."""

    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        first, second = values[:, 0::2], values[:, 1::2]
        context.second_wins = (second - first).sign_().clamp_(min=0)
        return torch.maximum(first, second)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        second = gradient * context.second_wins
        return torch.stack([gradient - second, second], dim=2).flatten(1, 2)


class Cnn1d(nn.Module):
    width = 16

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.kernels = nn.ModuleList(_he(DayConvolution(channels)) for channels in (columns, _FILTERS, _FILTERS))
        self.norms = nn.ModuleList(BatchNorm(_FILTERS) for _ in range(3))
        self.dropout, self.dense = Dropout(), nn.Linear(_FILTERS * DAYS // 4, self.width)

    def forward(self, days: Tensor) -> Tensor:
        values = days.permute(2, 0, 1)
        for block, (kernel, norm) in enumerate(zip(self.kernels, self.norms, strict=True)):
            values = norm(kernel(values))
            values = self.dropout(_MaxOfPairs.apply(values) if block < 2 else values)
        return torch.addmm(self.dense.bias[:, None], self.dense.weight, values.flatten(0, 1)).relu().T


class Cnn2d(nn.Module):
    width = 16

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.kernels = nn.ModuleList(_he(nn.Conv2d(channels, _FILTERS, 3, padding=1)) for channels in (1, 8, 8))
        self.norms = nn.ModuleList(nn.BatchNorm2d(_FILTERS) for _ in range(3))
        self.dropout, self.dense = Dropout(), nn.Linear(_FILTERS * DAYS // 4 * -(-columns // 4), self.width)
        self.to(memory_format=torch.channels_last)

    def forward(self, days: Tensor) -> Tensor:
        values = days.transpose(0, 1).unsqueeze(1)
        for block, (kernel, norm) in enumerate(zip(self.kernels, self.norms, strict=True)):
            values = norm(functional.selu(kernel(values)))
            values = functional.max_pool2d(values, 2, ceil_mode=True) if block < 2 else values
            values = self.dropout(values.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return functional.selu(self.dense(values.flatten(1)))


class Lstm(nn.Module):
    width = 8

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.kernels = nn.ModuleList(nn.LSTM(inputs, 20, bidirectional=True) for inputs in (columns, 40))
        self.norm, self.dropout, self.dense = nn.BatchNorm1d(40), Dropout(), nn.Linear(40, self.width)
        for name, weight in self.kernels.named_parameters():
            if "weight_ih" in name:
                nn.init.kaiming_uniform_(weight, nonlinearity="relu")

    def forward(self, days: Tensor) -> Tensor:
        values = self.kernels[0](days)[0]
        values = self.dropout(self.norm(values.flatten(0, 1))).view(values.shape)
        return functional.selu(self.dense(self.kernels[1](values)[0].mean(dim=0)))


class _AttentionBlock(nn.Module):
    def __init__(self, columns: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(columns), nn.Linear(columns, 3 * 16))
        self.combine = nn.Sequential(nn.Linear(16, columns), Dropout())
        self.feed = nn.Sequential(
            nn.LayerNorm(columns), nn.Linear(columns, 16), nn.ReLU(), Dropout(), nn.Linear(16, columns)
        )

    def forward(self, values: Tensor) -> Tensor:
        query, key, value = self.project(values).unflatten(2, (3, 4, 4)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value)
        values = values + self.combine(attended.transpose(1, 2).flatten(2))
        return values + self.feed(values)


class Transformer(nn.Module):
    """It pools over days, where the reference pools over features. Without positions it would then miss all order."""

    width = 8

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.3 * torch.randn(DAYS, columns))
        self.blocks = nn.Sequential(_AttentionBlock(columns), _AttentionBlock(columns))
        self.dense = nn.Sequential(nn.Linear(columns, 32), nn.ReLU(), Dropout(), nn.Linear(32, self.width), nn.SELU())

    def forward(self, days: Tensor) -> Tensor:
        return self.dense(self.blocks(days.transpose(0, 1).contiguous() + self.positions).mean(dim=1))


def triplet_loss(embeddings: Tensor, labels: Tensor, margin: float = 0.2) -> Tensor:
    """Each pair of one label against the nearest other sample beyond it, or the farthest if none is (semi-hard)."""
    unit = functional.normalize(embeddings, dim=1)
    total, pairs = embeddings.sum() * 0, 0
    for own, others in ((unit[labels == label], unit[labels != label]) for label in (0, 1)):
        if len(own) > 1 and len(others):
            alike, unlike = (2 - 2 * own @ side.T for side in (own, others))
            ordered = unlike.sort(dim=1).values
            beyond = torch.searchsorted(ordered.detach(), alike.detach(), right=True).clamp(max=len(others) - 1)
            losses = (alike - ordered.gather(1, beyond) + margin).relu()
            total, pairs = total + losses.sum() - losses.diagonal().sum(), pairs + len(own) * (len(own) - 1)
    return total / max(pairs, 1)
