"""Stored cells as the benchmark's table: a row for each method, and a column for each task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from situgraph import display
from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph
from situgraph.kg.terms import node
from situgraph.longitudinal.answers import RECOGNIZER, benchmark_scores
from situgraph.longitudinal.scoring import PUBLISHED_PAIRS
from situgraph.longitudinal.tasks import TASKS
from situgraph.recognizers.behaviour.registry import METHODS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = ("balanced-accuracy", "accuracy", "f1", "macro-f1", "mcc", "roc-auc")
CAUTION = "This is research tooling, and no diagnosis of anyone."
_GLOBEM_SAMPLES = {"INS-W_1": 2354, "INS-W_2": 2243, "INS-W_3": 1360, "INS-W_4": 2165}
# Below this many samples, the intervals are wider than the gaps between published methods.
_FEW_SAMPLES = 1_000
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
          ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}",
          **{mark: f"\\{mark}" for mark in "&%$#_{}"}}  # fmt: skip


@dataclass(frozen=True)
class Benchmark:
    """The results for one target on some data sets. `scores` has the columns of the named query of that name."""

    scores: pd.DataFrame
    settings: pd.DataFrame  # A row for each run.

    @classmethod
    def stored(cls, graph: Graph, runs: Sequence[str] | None = None) -> list[Self]:
        """One for each target and choice of data sets, among the given runs or among all."""
        scores = benchmark_scores(graph)
        scores = scores if runs is None else scores[scores.run.isin(runs)]
        found = []
        for _, own in scores.groupby(["dataset", "recognizer"]):
            order = {name: place for place, name in enumerate([*METHODS, *TASKS])}
            own = own.sort_values(["model", "task"], key=lambda names: _unlabelled(names).map(order), kind="stable")
            names = list(own.run.unique())
            settings = {
                key: graph.values([node("run", name, "setting", key) for name in names], "mls:hasValue")
                for key in ("seeds", "samples", "inputs", "data")
            }
            found.append(cls(own.reset_index(drop=True), pd.DataFrame(settings, names)))
        return found

    @property
    def title(self) -> str:
        return f"{self.scores.recognizer[0].removeprefix(RECOGNIZER)} in {self.scores.dataset[0]}"

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return {name: int(count) for name, count in re.findall(r"(.+?) (\d+)(?:, |$)", self.settings.samples.iloc[0])}

    @property
    def is_globem(self) -> bool:
        """Whether these are the published table's samples, but for a few people who may have been erased."""
        return (
            self.scores.recognizer[0] == f"{RECOGNIZER}dep_weekly >= 1"
            and self._sizes.keys() == _GLOBEM_SAMPLES.keys()
            and all(abs(self._sizes[name] / count - 1) <= 0.02 for name, count in _GLOBEM_SAMPLES.items())
        )

    def cells(self, measure: str = MEASURES[0]) -> pd.DataFrame:
        """A row for each cell: method, task, value, lower and upper, and on full GLOBEM, paper and stored."""
        if measure not in MEASURES:
            raise InputError(f"{measure!r} is not a measure. Use one of {', '.join(MEASURES)}.")
        rows = self.scores[self.scores.measure.isin([measure, *[PUBLISHED_PAIRS] * (measure == MEASURES[0])])]
        pairs = rows.task.str.replace("overlapping-users", "published pairs")
        rows = rows.assign(method=rows.model, task=rows.task.mask(rows.measure == PUBLISHED_PAIRS, pairs))
        rows = rows[["method", "task", "value", "lower", "upper"]].astype({"lower": float, "upper": float})
        if not (self.is_globem and measure == MEASURES[0]):
            return rows.reset_index(drop=True)
        published = pd.read_csv(Path(__file__).with_name("published.csv"), comment="#")
        rows["column"] = _unlabelled(rows.task)
        return rows.merge(published, "left", ["method", "column"]).drop(columns="column")

    def table(self, measure: str = MEASURES[0]) -> pd.DataFrame:
        """As it is printed, with each value and its interval as text."""
        cells = self.cells(measure)
        table = pd.DataFrame(index=pd.Index(cells.method.unique(), name="method"))
        for task, own in cells.set_index("method").groupby("task", sort=False):
            interval = " [" + _rounded(own.lower) + ", " + _rounded(own.upper) + "]"
            table[task] = _rounded(own.value) + interval.where(own.lower.notna(), "")
            if "paper" in own:
                table[f"{task}: paper / stored"] = _rounded(own.paper) + " / " + _rounded(own.stored)
        return table.fillna("").reset_index()

    def notes(self, measure: str = MEASURES[0]) -> list[str]:
        samples, seeds = sum(self._sizes.values()), " or ".join(sorted(set(self.settings.seeds)))
        intervals = ", with 95% intervals from resampling people and seeds" * (measure != "roc-auc")
        notes = [f"{self.title}: {measure}{intervals}. Seeds: {seeds}."]
        if samples < _FEW_SAMPLES:
            notes.append(f"With {samples} samples, differences between methods are mostly chance.")
        if self.settings.inputs.str.contains("own").any():
            notes.append("Methods whose published inputs are missing read this study's own daily features.")
        if self.scores.task.str.contains("whole-record").any():
            notes.append("whole-record: features were scaled with days after the answer, which leaks.")
        if self.scores.task.str.contains("returning kept").any():
            notes.append("returning kept: people who took part twice may be on both sides, which leaks.")
        whole = self.scores.groupby("run").task.first().str.contains("whole-record")
        if self.settings.data.groupby(whole).nunique().max() > 1:
            notes.append("These cells were not all computed on the same data. Run benchmark again to compare them.")
        if self.is_globem:
            notes.append("paper / stored: the published figure, and that of the reference's result files.")
        return [*notes, CAUTION]

    def render(self, format: str = "markdown", measure: str = MEASURES[0]) -> str:
        """As table, markdown or latex; csv and json have a row of numbers for each cell."""
        if format in ("csv", "json"):
            return display.render(self.cells(measure), format)
        if format == "table":
            return display.render(self.table(measure), format)
        table = self.table(measure)
        rows = [list(table.columns), *table.to_numpy().tolist()]
        if format == "markdown":
            lines = [
                " | ".join(re.sub(r"[\\`*_<>|&!~$]|(?<=\])[(\[]", r"\\\g<0>", cell) for cell in row) for row in rows
            ]
            return "\n".join(f"| {line} |" for line in (lines[0], " | ".join(["---"] * table.shape[1]), *lines[1:]))
        if format == "latex":
            head, *body = (" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in rows)
            begin = rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}"
            return "\n".join([begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"])
        raise InputError(f"{format!r} is not a format. Use one of table, markdown, latex, csv, json.")

    def figure(self, measure: str = MEASURES[0]) -> "Figure":
        from situgraph.longitudinal.forest import forest

        return forest(self.cells(measure), self.title, measure)

    def plot(self, path: str | Path, measure: str = MEASURES[0]) -> None:
        """Draw a forest plot."""
        from situgraph.evaluation.pictures import _save

        _save(self.figure(measure), Path(path))


def _unlabelled(tasks: pd.Series) -> pd.Series:
    """Without the options that follow in brackets."""
    return tasks.str.replace(r" \(.*", "", regex=True)


def _rounded(values: pd.Series) -> pd.Series:
    return values.map("{:.3f}".format).where(values.notna(), "-")
