"""What a subject contributes to the report."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Picture:
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Section:
    """A text block is a paragraph. Nothing in a section is read as markup."""

    title: str
    blocks: Sequence[str | pd.DataFrame | Picture]
