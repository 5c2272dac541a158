"""Scene descriptors from DINOv2's pretrained encoder. Needs the extra: torch and transformers."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional
from transformers import AutoModel

MODEL = "facebook/dinov2-small"
_SIDE = 224
# The colours of ImageNet, by which the encoder's input was standardized in training.
_MEAN, _DEVIATION = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], dtype=np.float32)


class SceneEncoder:
    def __init__(self) -> None:
        self._encoder = AutoModel.from_pretrained(MODEL, dtype=torch.float32).eval().requires_grad_(False)

    def descriptors(self, pixels: NDArray[Any]) -> NDArray[np.float32]:
        """384 values for the whole picture. It is squeezed, not cropped, since a room shows at the edges."""
        colours = torch.from_numpy((pixels / np.float32(255) - _MEAN) / _DEVIATION)
        square = functional.interpolate(colours.permute(2, 0, 1)[None], (_SIDE, _SIDE), mode="bilinear", antialias=True)
        return np.asarray(self._encoder(square).pooler_output[0].numpy())
