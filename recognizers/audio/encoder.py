"""Speech descriptors from Whisper's pretrained encoder. Needs the extra: torch and transformers."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch.nn import functional
from transformers import WhisperFeatureExtractor, WhisperModel

from situgraph.recognizers.audio.segments import FRAME, HOP, RATE, Segment

MODEL = "openai/whisper-small"
_MARGIN = 50  # frames of silence kept on each side of a sound
_DEPTHS = 4  # groups of layers: from the sound of the voice to what it conveys
_SPEECH_RMS = 0.1  # an ordinary recording level, like those the encoder was trained on


class SpeechEncoder:
    """Loads the encoder once, and describes segments one by one."""

    def __init__(self) -> None:
        self._spectrogram = WhisperFeatureExtractor.from_pretrained(MODEL)
        self._encoder = WhisperModel.from_pretrained(MODEL, dtype=torch.float32).encoder.eval()
        self._encoder.requires_grad_(False)

    def descriptors(self, segment: Segment) -> NDArray[np.float32]:
        """3,072 values for whisper-small: hidden states at four depths, averaged over time."""
        # Silence is removed, but not short pauses or a word's faint edges: the encoder reads them.
        keep = ndimage.maximum_filter1d(segment.sounding, 2 * _MARGIN + 1)
        frame = (np.arange(len(segment.samples)) - FRAME // 2) // HOP
        sound = segment.samples[keep[np.clip(frame, 0, len(keep) - 1)]]
        spectrogram = self._spectrogram(
            sound * (_SPEECH_RMS / sound.std()), sampling_rate=RATE, padding="longest", return_tensors="pt"
        ).input_features

        # The encoder's own forward() insists on 30 s of input: ten times the work, mostly padding.
        encoder = self._encoder
        hidden = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(spectrogram)))).mT
        hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
        means = []
        for layer in encoder.layers:
            hidden = layer(hidden, None)
            # Normalizing each step keeps a few huge activations from ruling the average.
            states = functional.layer_norm(hidden[0], hidden.shape[-1:])
            means.append(states.mean(dim=0).numpy())
        depths = np.array_split(np.stack(means), _DEPTHS)
        return np.concatenate([depth.mean(axis=0) for depth in depths], dtype=np.float32)
