"""Daily features from the context graph."""

from collections.abc import Sequence

import pandas as pd

from situgraph.kg.store import Graph


def context_features(graph: Graph, participants: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(index=pd.MultiIndex.from_arrays([pd.Index([], dtype="int64")] * 2))
