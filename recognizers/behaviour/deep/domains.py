"""The deep methods that add a term about domains to the loss. With a `weight` of 0, that term is gone."""

# PyTorch is an extra, so its classes are not known to the type checker.
# mypy: allow-subclassing-any

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from situgraph.recognizers.behaviour.deep import networks
from situgraph.recognizers.behaviour.deep.loop import Erm, Pool

_SPECIFIC = 4


@dataclass(kw_only=True)
class Irm(Erm):
    """No domain may gain from rescaling the logits (Arjovsky et al., 2019)."""

    name = "irm"
    weight: float = 30

    def loss(self, progress: float) -> Tensor:
        rows = self.pool_.draw(self.batch_size)
        batch = self.pool_.batch(rows)
        logits = self.network_.label(self.network_.body(batch.days))
        margins = logits[:, 1] - logits[:, 0]
        # The derivative of a sample's loss by a factor on its logit, at 1.
        slopes = ((margins.sigmoid() - batch.labels) * margins).view(rows.shape)
        # The product of two halves estimates the squared mean without bias.
        penalty = (slopes[:, 0::2].mean(dim=1) * slopes[:, 1::2].mean(dim=1)).mean()
        return functional.cross_entropy(logits, batch.labels) + self.weight * penalty

    def error(self, chances: Tensor, held_out: Pool) -> float:
        """Its own objective. Held-out people share the training cohorts' spurious features, and would reward them."""
        slopes = (chances - held_out.labels) * chances.logit(1e-6)
        penalty = torch.stack([slopes[held_out.domains == one].mean() for one in range(held_out.domain_count)])
        risk = functional.binary_cross_entropy(chances, held_out.labels.float())
        return float(risk + self.weight * penalty.square().mean())


@dataclass(kw_only=True)
class DannD(Erm):
    """An adversary tells domains apart from the embedding, which learns to defeat it (Ganin et al., 2016)."""

    name = "dann-d"
    weight: float = 1

    def heads(self, width: int) -> dict[str, nn.Module]:
        return super().heads(width) | {"domain": networks.head(width, 32, self.pool_.domain_count)}

    def loss(self, progress: float) -> Tensor:
        batch = self.pool_.batch(self.pool_.draw(self.batch_size))
        embeddings = self.network_.body(batch.days)
        strength = self.weight * (3 / (1 + math.exp(-100 * progress)) - 1)
        reversing = embeddings.detach() - strength * (embeddings - embeddings.detach())
        adversary = functional.cross_entropy(self.network_.domain(reversing), batch.domains)
        return functional.cross_entropy(self.network_.label(embeddings), batch.labels) + adversary


class DannP(DannD):
    name = "dann-p"
    by_person = True


class _Decomposed(nn.Module):
    """A common classifier, which is all that answers a test, and a few that each domain adds in its own mix."""

    def __init__(self, width: int, domains: int) -> None:
        super().__init__()
        self.matrices = nn.Parameter(0.05 * torch.randn(1 + _SPECIFIC, width, 2))
        self.biases = nn.Parameter(0.05 * torch.randn(1 + _SPECIFIC, 2))
        self.common_share = nn.Parameter(torch.tensor(0.5))
        self.mixes = nn.Parameter(1e-4 * torch.randn(domains, _SPECIFIC))

    def forward(self, embeddings: Tensor) -> Tensor:
        return embeddings @ self.matrices[0] + self.biases[0]

    def specific(self, embeddings: Tensor, domains: Tensor) -> Tensor:
        shares = torch.cat([self.common_share.expand(len(domains), 1), self.mixes[domains]], dim=1)
        return (shares.T[:, :, None] * (embeddings @ self.matrices + self.biases[:, None])).sum(dim=0)

    def overlap(self) -> Tensor:
        grams = torch.einsum("kwc,lwc->ckl", self.matrices, self.matrices)
        return (grams - torch.eye(1 + _SPECIFIC, device=grams.device)).square().mean()


@dataclass(kw_only=True)
class CsdD(Erm):
    """Common-specific decomposition of the last layer (Piratla et al., 2020)."""

    name = "csd-d"
    weight: float = 1

    def heads(self, width: int) -> dict[str, nn.Module]:
        return {"label": _Decomposed(width, self.pool_.domain_count)}

    def loss(self, progress: float) -> Tensor:
        batch = self.pool_.batch(self.pool_.draw(self.batch_size))
        embeddings, head = self.network_.body(batch.days), self.network_.label
        specific = functional.cross_entropy(head.specific(embeddings, batch.domains), batch.labels)
        common = functional.cross_entropy(head(embeddings), batch.labels)
        return 0.5 * common + self.weight * 0.5 * specific + head.overlap()


class CsdP(CsdD):
    name = "csd-p"
    by_person = True
