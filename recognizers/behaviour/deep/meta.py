"""Meta-learning: a trial step on some domains is judged on the others. Gradients are of the first order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from situgraph.recognizers.behaviour.deep import networks
from situgraph.recognizers.behaviour.deep.loop import Batch, Erm, on_device

_MOST_TRIPLET_ROWS = 128


@dataclass(kw_only=True)
class MldgD(Erm):
    """The step must also lower the loss of held-out domains (Li et al., 2018)."""

    name = "mldg-d"
    first_period: int = 20
    inner_rate: float = 0.05
    weight: float = 2

    def loss(self, progress: float) -> Tensor:
        rows = self.pool_.draw(self.batch_size)
        cut = max(1, int(0.8 * len(rows)))
        stepped = self.trial_step(self.pool_.batch(rows[:cut]))
        held_out = self.pool_.batch(rows[min(cut, len(rows) - 1) :])
        return self.weight * functional.cross_entropy(stepped(held_out.days)[1], held_out.labels)

    def trial_step(self, batch: Batch, longest: float | None = None) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
        """The embeddings and logits after one step on a batch. That step's gradient stays for the optimizer."""
        self.risk(batch).backward()

        def moved(part: nn.Module) -> dict[str, Tensor]:
            return {
                name: weights - self.inner_rate * (_clipped(weights.grad, longest) if longest else weights.grad)
                for name, weights in part.named_parameters()
            }

        body, label = moved(self.network_.body), moved(self.network_.label)

        def stepped(days: Tensor) -> tuple[Tensor, Tensor]:
            embeddings = functional_call(self.network_.body, body, (days,))
            return embeddings, functional_call(self.network_.label, label, (embeddings,))

        return stepped


def _clipped(gradient: Tensor, longest: float) -> Tensor:
    return gradient * (longest / gradient.norm().clamp(min=longest))


class MldgP(MldgD):
    name = "mldg-p"
    by_person = True


@dataclass(kw_only=True)
class MasfD(MldgD):
    """After the step, the classes must look alike in a held-out domain, and each keep together (Dou et al., 2019)."""

    name = "masf-d"
    batch_size: int = 384
    weight: float = 1  # Of the global alignment.
    local_weight: float = 0.5

    def heads(self, width: int) -> dict[str, nn.Module]:
        metric = nn.Sequential(nn.Linear(width, 16), nn.LeakyReLU(0.2), nn.Linear(16, 8), nn.LeakyReLU(0.2))
        return super().heads(width) | {"metric": metric}

    def loss(self, progress: float) -> Tensor:
        rows = self.pool_.draw(self.batch_size)
        # One person seldom has both labels, so the people are dealt into groups anew at each step.
        groups = [one.ravel() for one in np.array_split(rows, min(len(rows), 4) if self.by_person else len(rows))]
        stepped = self.trial_step(self.pool_.batch(np.concatenate(groups[1:] or groups)), longest=2)
        batch = self.pool_.batch(rows)
        embeddings, logits = stepped(batch.days)
        sizes = [len(group) for group in groups]
        some = on_device(self.pool_.rng.permutation(rows.size)[:_MOST_TRIPLET_ROWS])
        local = networks.triplet_loss(self.network_.metric(embeddings[some]), batch.labels[some])
        return self.weight * _misalignment(logits, batch.labels, sizes) + self.local_weight * local


def _misalignment(logits: Tensor, labels: Tensor, sizes: list[int]) -> Tensor:
    """The symmetric divergence between the first group's softened mean answer to each class and the others'."""
    members = functional.one_hot(labels, 2).float().split(sizes)
    counts = torch.stack([own.sum(dim=0) for own in members])
    sums = torch.stack([own.T @ part for own, part in zip(members, logits.split(sizes), strict=True)])
    soft = (sums / counts.clamp(min=1)[:, :, None] / 2).log_softmax(dim=2)
    divergences = ((soft[0].exp() - soft[1:].exp()) * (soft[0] - soft[1:])).sum(dim=2) / 2
    present = (counts[0] > 0) & (counts[1:] > 0)
    return (divergences * present).sum() / present.sum().clamp(min=1)


class MasfP(MasfD):
    name = "masf-p"
    by_person = True
