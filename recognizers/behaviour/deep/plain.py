"""The deep methods that change the network, the batch or the task, and have no term for domains."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from situgraph.recognizers.behaviour.deep import networks
from situgraph.recognizers.behaviour.deep.loop import Erm, on_device
from situgraph.recognizers.behaviour.windows import DAYS, Values

_ORDERS = 200


@dataclass(kw_only=True)
class Erm2dCnn(Erm):
    name = "erm-2dcnn"
    backbone = networks.Cnn2d
    batch_size: int = 64  # A sample costs these three networks 10 to 30 times what it costs the 1D CNN.


@dataclass(kw_only=True)
class ErmLstm(Erm2dCnn):
    name = "erm-lstm"
    backbone = networks.Lstm


@dataclass(kw_only=True)
class ErmTransformer(Erm2dCnn):
    name = "erm-transformer"
    backbone = networks.Transformer


class Mixup(Erm):
    """Inputs and labels of two domains are blended (Zhang et al., 2018)."""

    name = "mixup"

    def loss(self, progress: float) -> Tensor:
        rows = self.pool_.draw(self.batch_size).ravel()
        days, shares = self.pool_.blended(rows, np.tile(np.arange(DAYS), (len(rows), 1)))
        return _blended_risk(self.network_.label(self.network_.body(days)), shares)


def _blended_risk(logits: Tensor, shares: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits[:, 1] - logits[:, 0], shares)


@dataclass(kw_only=True)
class Siamese(Erm):
    """An embedding in which each label keeps together, and the label of the nearest training sample."""

    name = "siamese"
    batch_size: int = 256

    def heads(self, width: int) -> dict[str, nn.Module]:
        return {}

    def loss(self, progress: float) -> Tensor:
        batch = self.pool_.batch(self.pool_.draw(self.batch_size))
        return networks.triplet_loss(self.network_.body(batch.days), batch.labels)

    def chances(self, embeddings: Tensor) -> Tensor:
        known = functional.normalize(self.embed(self.pool_.days.unflatten(0, (-1, DAYS))), dim=1)
        return torch.cat([self.pool_.labels[(part @ known.T).argmax(dim=1)] for part in embeddings.split(256)]).float()


@dataclass(kw_only=True)
class Reorder(Erm):
    """Mixup, with a second task: to tell in which order the blocks of three days were shuffled (Xu et al., 2022)."""

    name = "reorder"
    scaled = False
    first_period: int = 20
    weight: float = 0.2

    def heads(self, width: int) -> dict[str, nn.Module]:
        return {"label": networks.head(width, 16, 2), "order": networks.head(width, 32, _ORDERS + 1)}

    def loss(self, progress: float) -> Tensor:
        rows, rng = self.pool_.draw(self.batch_size).ravel(), self.pool_.rng
        orders = np.where(rng.random(len(rows)) < 0.7, rng.integers(1, _ORDERS + 1, len(rows)), 0)
        days, shares = self.pool_.blended(rows, day_orders()[orders])
        embeddings = self.network_.body(days)
        ordering = functional.cross_entropy(self.network_.order(embeddings), on_device(orders))
        return _blended_risk(self.network_.label(embeddings), shares) + self.weight * ordering


@cache
def day_orders() -> Values:
    """The true order, and 200 orders of the ten blocks, each as far from those before it as 5,000 draws allow."""
    blocks = np.split(np.arange(DAYS), range(3, DAYS, 3))
    drawn = np.unique(np.random.default_rng(0).permuted(np.tile(np.arange(len(blocks)), (5000, 1)), axis=1), axis=0)
    chosen, distance = [np.arange(len(blocks))], np.zeros(len(drawn))
    for _ in range(_ORDERS):
        differing = (drawn != chosen[-1]).sum(axis=1)
        distance += np.where(differing > 0, differing, -np.inf)
        chosen.append(drawn[distance.argmax()])
    return np.array([np.concatenate([blocks[block] for block in order]) for order in chosen])
