"""Sound files to emotions by the shipped default model, without a store. `speed.py` times it."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

from situgraph.recognizers.audio.descriptors import default_descriptors
from situgraph.recognizers.audio.segments import segments
from situgraph.recognizers.learned import SHIPPED
from situgraph.recognizers.models import Model
from situgraph.recognizers.threads import single_threaded

if __name__ == "__main__":
    files = sorted(one for one in Path(sys.argv[1]).rglob("*") if one.suffix in (".wav", ".flac"))
    (member,) = Model.loads((SHIPPED / "audio-emotion.zip").read_bytes()).members.values()
    with single_threaded():
        features = [
            default_descriptors(one) for file in files for one in segments(*soundfile.read(file, dtype="float32"))
        ]
        chances = member.classifier.probabilities(np.array(features))
    print(Counter(member.labels[one] for one in chances.argmax(axis=1)))
