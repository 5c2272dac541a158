"""Recognizers of a person's own places, which learn from a few examples of each."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from situgraph.kg.errors import ModelError
from situgraph.kg.ontology import LOCATION
from situgraph.kg.terms import digest
from situgraph.kg.times import MINUTE, Instants, Span
from situgraph.kg.windows import Windows
from situgraph.recognizers.classifiers.base import Features
from situgraph.recognizers.examples import Examples
from situgraph.recognizers.learned import LearnedRecognizer
from situgraph.recognizers.models import Recipe


class PersonalRecognizer(LearnedRecognizer):
    """A decision holds until the next window, and for at most `hold` after its evidence was taken."""

    category = LOCATION
    hold: ClassVar[int]

    def recipe(self, model: Any = None, seed: int = 0) -> Recipe:
        if model not in (None, self.recipes[0].name):
            raise ModelError(f"{self.name} has one model, which keeps people's places apart. Leave --model out.")
        return self.recipes[0]

    def affected(self, span: Span) -> Span:
        return super().affected((span[0] - self.hold, span[1] + self.hold))

    def needed(self, span: Span) -> Span:
        return span[0] - self.hold, span[1] + self.hold

    def held(self, span: Span) -> Span:
        return span[0], span[1] + self.hold

    def owned(self, windows: Windows, features: Features, taken: Instants) -> Examples:
        """One example for each window, with the code of its owner as the first feature."""
        table = windows.table
        # 24 bits, which a float32 holds exactly.
        owners = table.participant.map({name: int(digest(name)[:6], 16) for name in table.participant.unique()})
        examples = Examples.of_each(windows, lambda: np.column_stack([owners, features]).astype(np.float32))
        following = table.start.groupby(table.participant).shift(-1, fill_value=np.iinfo(np.int64).max)
        ends = pd.Series(np.minimum(following, taken + self.hold)).clip(lower=table.end)
        # Nobody else's places can tell how well a person's are known, so validation holds out minutes instead.
        examples.table = examples.table.assign(end=ends, group=table.start // MINUTE)
        return examples
