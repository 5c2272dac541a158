"""Runs a benchmark: finds the cells that are missing or outdated, computes them, and stores each as it finishes."""

import inspect
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from pickle import PicklingError
from typing import Any
from uuid import uuid4

import joblib

from situgraph import cluster
from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph
from situgraph.kg.terms import digest
from situgraph.longitudinal import cells, samples, tasks
from situgraph.longitudinal.answers import RECOGNIZER
from situgraph.longitudinal.scoring import Cell
from situgraph.progress import progress
from situgraph.recognizers.behaviour import rapids, registry
from situgraph.recognizers.behaviour.base import Method

log = logging.getLogger(__name__)

_CODE = Path(registry.__file__).parent
# At GLOBEM's size, a worker needs about a gigabyte and a half.
_MOST_WORKERS = 4
# Starting them costs about as much as two cells of a small study.
_WORKERS_FROM_CELLS, _WORKERS_FROM_SAMPLES = 10, 1_000


@dataclass(frozen=True)
class Request:
    methods: Sequence[Any]
    tasks: Sequence[str | Path]
    datasets: Sequence[str]
    target: str | None
    threshold: float | None
    seeds: int
    folds: int
    whole_record: bool
    keep_returning: bool
    jobs: int | None


def run(graph: Graph, request: Request) -> list[str]:
    """The names of the runs that make up the table, in its order."""
    methods = _methods(request.methods)
    target = samples.target(graph, request.target, request.threshold)

    def read(available: Sequence[str]) -> list[str]:
        return sorted({name for method in methods for name in method.columns(available)} & set(available))

    study = samples.load(graph, target, request.datasets, read, whole_record=request.whole_record)
    splits = _splits(graph, study, target, request)
    table = [(method, _cell(graph, method, split, study, target, request)) for method in methods for split in splits]
    missing = [(method, cell) for method, cell in table if not cell.is_finished()]
    log.info(
        "%s: %d samples of %d people, %d positive. %d of %d cells are already finished.", target, len(study.table),
        study.table.participant.nunique(), study.table.positive.sum(), len(table) - len(missing), len(table),
    )  # fmt: skip
    large = len(missing) >= _WORKERS_FROM_CELLS or len(study.table) >= _WORKERS_FROM_SAMPLES
    jobs = request.jobs or (min(joblib.cpu_count(), _MOST_WORKERS) if large else 1)
    orders = [(number, method, cell.split.sides, cell.seeds) for number, (method, cell) in enumerate(missing)]
    data = study.table, study.windows
    with joblib.Parallel(max(1, min(jobs, len(missing))), return_as="generator_unordered", batch_size=1) as parallel:
        here = (joblib.delayed(_numbered)(data, order) for order in orders)
        done = cluster.spread(_numbered, data, orders) if cluster.is_used() else parallel(here)
        for number, chances, seconds in progress(done, "Benchmarking", "cell", len(missing)):
            cell = missing[number][1]
            cell.finish(chances)
            log.debug("%s on %s: %.1f CPU s", cell.model, cell.task, seconds)
    return [cell.name for _, cell in table]


def _numbered(data: Any, order: Any) -> tuple[int, cells.Chances, float]:
    number, method, sides, seeds = order
    start = time.process_time()
    return number, cells.compute(method, data[0], data[1], sides, seeds), time.process_time() - start


def _methods(asked: Sequence[Any]) -> list[Method]:
    if not asked:
        asked = [name for name in registry.METHODS if registry.runnable(name)]
        if skipped := len(registry.METHODS) - len(asked):
            log.warning("The %d deep methods are left out, since PyTorch is missing. %s", skipped, registry.DEEP_CURE)
    methods = [registry.resolve(one) for one in asked]
    names = [method.name for method in methods]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two methods are named {twice[0]}, and would share a row. Give one another name.")
    return methods


def _splits(graph: Graph, study: samples.StudySamples, target: samples.Target, request: Request) -> list[tasks.Folds]:
    """Unless tasks are named: those of the published four that the data allow, and k-fold if none holds people out."""

    def split(task: str | Path) -> tasks.Folds:
        return tasks.folds(
            graph, study.table, task, instrument=target.instrument, k=request.folds, seed=0,
            keep_returning=request.keep_returning,
        )  # fmt: skip

    if request.tasks:
        return list({one.task: one for one in map(split, request.tasks)}.values())
    found = []
    for task in tasks.PUBLISHED:
        try:
            found.append(split(task))
        except tasks.UndefinedTaskError as reason:
            log.info("%s", reason)
    return found if any(one.by_participant for one in found) else [*found, split("k-fold")]


def _cell(
    graph: Graph,
    method: Method,
    split: tasks.Folds,
    study: samples.StudySamples,
    target: samples.Target,
    request: Request,
) -> Cell:
    options = {"whole-record": request.whole_record, "returning kept": request.keep_returning}
    labels = ", ".join(label for label, chosen in options.items() if chosen)
    columns = method.columns(study.windows.columns)
    sizes = study.table.groupby("cohort").size()
    settings = {
        "seeds": str(request.seeds),
        "samples": ", ".join(f"{cohort} {count}" for cohort, count in sizes.items()),
        "inputs": f"{len(columns)} {'RAPIDS' if all(map(rapids.is_rapids, columns)) else 'own'} daily features",
        "parameters": repr(vars(method)),
        "data": study.digest,
        "folds": digest(*(part for one in split.sides for part in (one.name, one.train.tobytes(), one.test.tobytes()))),
        "code": _code(method),
    }
    # Some cohorts of a data set are another table than all of it.
    datasets = sorted(request.datasets or set(study.table.dataset))
    task = split.task + f" ({labels})" * bool(labels)
    return Cell(
        graph, f"{RECOGNIZER}{target}", method.name, datasets, task, 0, settings, split.by_participant,
        split=split, seeds=list(range(request.seeds)), table=study.table,
    )  # fmt: skip


def _code(method: Method) -> str:
    """A digest of what computes a cell. A class whose source cannot be read, as in a notebook, is always run anew."""
    try:
        own = [Path(inspect.getfile(kind)) for kind in type(method).__mro__ if issubclass(kind, Method)]
        sources = [path.read_bytes() for path in (*sorted(_CODE.rglob("*.py")), *own)]
        settings = joblib.hash(vars(method))
    except (OSError, TypeError, PicklingError):
        return uuid4().hex
    deep = any(path.is_relative_to(_CODE / "deep") for path in own)
    libraries = ("situgraph", "scikit-learn", *["torch"] * deep)
    return digest(*sources, type(method).__qualname__, settings, *map(version, libraries))
