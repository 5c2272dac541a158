"""Empirical risk minimization: the one training loop. Every other deep method overrides a step or two of it."""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from situgraph.recognizers.behaviour import fitting, rapids
from situgraph.recognizers.behaviour.base import Labels, Method, Samples
from situgraph.recognizers.behaviour.deep.networks import Cnn1d
from situgraph.recognizers.behaviour.fitting import Rows
from situgraph.recognizers.behaviour.windows import DAYS, Values, Windows, quantiles

_L2 = 2e-4
_SMALLEST_GAIN = 1e-3


@dataclass(frozen=True)
class Batch:
    days: Tensor  # (days, batch, columns)
    labels: Tensor
    domains: Tensor


class Pool:
    """Samples on the device, from which batches are drawn with as many rows from each domain."""

    def __init__(self, features: Values, labels: Labels, domains: Values, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.days = on_device(features).flatten(0, 1)
        self.domain = np.unique(domains, return_inverse=True)[1]
        self.labels, self.domains = on_device(labels.astype(np.int64)), on_device(self.domain)
        self._order, self._sizes = np.argsort(self.domain, kind="stable"), np.bincount(self.domain)
        self.domain_count, self._firsts = len(self._sizes), np.cumsum(self._sizes) - self._sizes

    def __len__(self) -> int:
        return len(self.domain)

    def draw(self, size: int) -> Rows:
        """Rows of the shape (domains, each), with the domains in random order. Of many domains, only some fit."""
        each = max(2, min(size, len(self)) // self.domain_count)
        return self.of_domains(np.repeat(self.rng.permutation(self.domain_count)[: size // each, None], each, axis=1))

    def of_domains(self, domains: Values) -> Rows:
        return self._order[self._firsts[domains] + self.rng.integers(self._sizes[domains])]

    def batch(self, rows: Rows) -> Batch:
        chosen = on_device(rows.ravel())
        days = self.days.index_select(0, on_device((np.arange(DAYS)[:, None] + rows.ravel() * DAYS).ravel()))
        return Batch(days.unflatten(0, (DAYS, -1)), self.labels[chosen], self.domains[chosen])

    def blended(self, rows: Rows, order: Values) -> tuple[Tensor, Tensor]:
        """Each row mixed with one of another domain, with the days in the given order, and its share of positive."""
        others = (self.domain[rows] + self.rng.integers(1, max(2, self.domain_count), len(rows))) % self.domain_count
        pairs = np.column_stack([rows, self.of_domains(others)])
        own = self.rng.beta(0.2, 0.2, len(rows)).astype(np.float32)
        shares = on_device(np.column_stack([own, 1 - own]))
        # Gathers, reorders and blends in one pass over the memory.
        days = functional.embedding_bag(
            on_device((np.add(pairs.ravel() * DAYS, order.repeat(2, axis=0).T, order="C")).reshape(-1, 2)),
            self.days,
            per_sample_weights=shares.repeat(DAYS, 1),
            mode="sum",
        )
        return days.unflatten(0, (DAYS, -1)), (self.labels[on_device(pairs)] * shares).sum(dim=1)


@dataclass(kw_only=True)
class Erm(Method):
    """A fifth of the training people are held out. They choose the epoch, and end training once it stops helping."""

    name = "erm-1dcnn"
    backbone: ClassVar[Any] = Cnn1d
    by_person: ClassVar[bool] = False  # Whether a domain is a person, and not a cohort.
    scaled: ClassVar[bool] = True

    epochs: int = 40
    steps: int = 25
    patience: int = 8
    batch_size: int = 512
    rate: float = 3e-3  # Three times the published one, for a twentieth of the steps.
    first_period: int = 100

    def columns(self, available: Sequence[str]) -> Sequence[str]:
        return rapids.among(list(dict.fromkeys(rapids.DEEP_RAW + rapids.DEEP_NORMALIZED)), available)

    def features(self, windows: Windows) -> Values:
        raw = _filled(windows.select(rapids.among(rapids.DEEP_RAW, windows.columns)).raw())
        if self.scaled:
            low, median, high = quantiles(raw.transpose(0, 2, 1), (0.05, 0.5, 0.95))[:, :, None]
            raw = np.clip((raw - median) / (high - low + 1e-9), -2, 2)
        normalized = windows.select(rapids.among(rapids.DEEP_NORMALIZED, windows.columns)).normalized()
        # A range from the first few days can be almost nothing.
        return np.concatenate([raw, np.clip(_filled(normalized), -10, 10)], axis=2)

    def fit(self, train: Samples, labels: Labels, seed: int) -> None:
        everyone = np.arange(len(train))
        learns, checks = next(fitting.held_out(train.people, labels, seed), (everyone, everyone))
        domains = self._domains(train, labels, seed)
        self.pool_, held_out = (
            Pool(train.features[rows], labels[rows], domains[rows], seed) for rows in (learns, checks)
        )
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            self.network_ = nn.ModuleDict({"body": self.backbone(train.features.shape[2])})
            self.network_.update(self.heads(self.backbone.width))
            self._train(held_out)

    def predict(self, test: Samples) -> Values:
        return self.chances(self.embed(on_device(test.features))).cpu().numpy().astype(float)

    def heads(self, width: int) -> dict[str, nn.Module]:
        return {"label": nn.Linear(width, 2)}

    def loss(self, progress: float) -> Tensor:
        """Of one batch. `progress` runs from 0 to 1 over all epochs."""
        return self.risk(self.pool_.batch(self.pool_.draw(self.batch_size)))

    def risk(self, batch: Batch) -> Tensor:
        return functional.cross_entropy(self.network_.label(self.network_.body(batch.days)), batch.labels)

    def chances(self, embeddings: Tensor) -> Tensor:
        return self.network_.label(embeddings).softmax(dim=1)[:, 1].detach()

    def error(self, chances: Tensor, held_out: Pool) -> float:
        """What the chosen epoch has least of: the Brier score, which is steadier than an accuracy."""
        return float((chances - held_out.labels).square().mean())

    def embed(self, windows: Tensor) -> Tensor:
        self.network_.eval()
        with torch.no_grad():
            return torch.cat([self.network_.body(part.transpose(0, 1).contiguous()) for part in windows.split(256)])

    def _domains(self, train: Samples, labels: Labels, seed: int) -> Values:
        if self.by_person:
            return train.people
        # With one cohort, a method that compares domains would silently be ERM. Three groups of people stand in.
        several = len(np.unique(train.cohorts)) > 1
        return train.cohorts if several else fitting.person_folds(train.people, labels, seed, 3)

    def _train(self, held_out: Pool) -> None:
        named = list(self.network_.to(self.pool_.days.device).named_parameters())
        kernels = [name for name, _ in named if ".kernels." in name and "weight" in name and "_hh" not in name]
        groups = [
            {"params": [one for name, one in named if (name in kernels) == decays], "weight_decay": 2 * _L2 * decays}
            for decays in (True, False)
        ]
        optimizer, rates = torch.optim.Adam(groups, fused=True), _restarts(self.first_period)
        least, best, self.epoch_ = math.inf, None, 0
        # A few dozen samples are all in each batch, and are learned by heart within one long epoch.
        steps = min(self.steps, max(5, len(self.pool_) // 8))
        for epoch in range(self.epochs):
            self.network_.train()
            for step in range(steps):
                optimizer.param_groups[0]["lr"] = optimizer.param_groups[1]["lr"] = self.rate * next(rates)
                optimizer.zero_grad()
                self.loss((epoch + step / steps) / self.epochs).backward()
                optimizer.step()
            error = self.error(self.chances(self.embed(held_out.days.unflatten(0, (-1, DAYS)))), held_out)
            if best is None or error < least - _SMALLEST_GAIN:
                least, best, self.epoch_ = error, deepcopy(self.network_.state_dict()), epoch
            elif epoch - self.epoch_ >= self.patience and epoch >= 2 * self.patience:  # The start is a plateau.
                break
        self.network_.load_state_dict(best)


def _restarts(period: int) -> Iterator[float]:
    """Cosine decay to a hundredth. Each period is twice as long as the last, and starts 5% lower."""
    peak = 1.0
    while True:
        for step in range(period):
            yield 0.01 + 0.99 * peak * (1 + math.cos(math.pi * step / period)) / 2
        period, peak = 2 * period, 0.95 * peak


def _filled(days: Values) -> Values:
    median = quantiles(days.transpose(0, 2, 1), (0.5,))[0, :, None]
    return np.where(np.isnan(days), np.nan_to_num(median), days)


def on_device(values: Values) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values)).to(_DEVICE)


_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
