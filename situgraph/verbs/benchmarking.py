"""The longitudinal benchmark."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from situgraph.kg.errors import InputError
from situgraph.verbs.base import Names, OpenStudy, listed

if TYPE_CHECKING:
    from situgraph.longitudinal.table import Benchmark


class Benchmarking(OpenStudy):
    def benchmark(
        self,
        method: Any = (),
        task: str | Path | Iterable[str | Path] = (),
        *,
        dataset: Names = (),
        target: str | None = None,
        threshold: float | None = None,
        seeds: int = 3,
        folds: int = 5,
        whole_record: bool = False,
        keep_returning: bool = False,
        jobs: int | None = None,
    ) -> "Benchmark":
        """Score methods that tell a survey's answer from the 28 days before it, and return their table.

        `method` and `task` are one or several; by default all methods run, on the tasks that the data allow. A
        method is a name, or a subclass or instance of `Method`. Each cell is stored as it finishes, and is not
        computed again while its data, code and settings stay the same.
        """
        from situgraph.longitudinal import benchmark
        from situgraph.longitudinal.table import Benchmark

        if seeds < 1 or folds < 2 or (jobs is not None and jobs < 1):
            raise InputError("A benchmark needs at least 1 seed, 2 folds and 1 job.")
        self._prepare()
        request = benchmark.Request(
            list(method) if isinstance(method, list | tuple) else [method],
            [task] if isinstance(task, str | Path) else list(task),
            listed(dataset), target, threshold, seeds, folds, whole_record, keep_returning, jobs,
        )  # fmt: skip
        return Benchmark.stored(self.graph, benchmark.run(self.graph, request))[0]

    def daily_features(self, participant: Names = ()) -> pd.DataFrame:
        """A row for each person and local date: the ingested features, and those that their contexts give."""
        from situgraph.longitudinal import days

        self._prepare()
        everyone = [name for name, *_ in self.graph.rows("internal/participants")]
        return days.frame(self.graph, self._known("sg:User", participant) or everyone)
