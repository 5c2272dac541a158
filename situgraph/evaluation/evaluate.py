"""Chooses the kind of evaluation that a request means, runs it, and reads its results back from the graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from situgraph.evaluation import holdout, splits, timelines
from situgraph.evaluation.runs import Run
from situgraph.kg.errors import InputError, ModelError
from situgraph.kg.ontology import CATEGORIES
from situgraph.recognizers import registry
from situgraph.recognizers.learned import LearnedRecognizer
from situgraph.recognizers.models import Model

if TYPE_CHECKING:
    from situgraph.study import Study

PIPELINE = "pipeline"
SHIPPED = "shipped"


@dataclass(frozen=True)
class Request:
    recognizer: str
    datasets: Sequence[str]
    model: Any
    split: str | Path | None
    folds: int
    seed: int
    labels: Sequence[str]
    device: str | None
    within_participants: bool


@dataclass(frozen=True)
class Evaluation:
    """The rows of the named queries `scores`, `class-scores`, `fold-scores` and `confusion` for what was run."""

    scores: pd.DataFrame
    classes: pd.DataFrame
    folds: pd.DataFrame
    confusion: pd.DataFrame
    compared: tuple[timelines.Timelines, timelines.Timelines] | None = None

    def score(self, measure: str = "macro-f1") -> float:
        """The model's own value of a measure; for the pipeline, at its highest level."""
        own = self.scores[(self.scores.measure == measure) & (self.scores.model != "majority")]
        if own.empty:
            raise InputError(f"There is no measure {measure!r}. There are: {', '.join(self.scores.measure.unique())}.")
        return float(own.value.iloc[-1])

    def plot(self, path: str | Path) -> None:
        """Draw the confusion matrix, or for the pipeline the actual and recognized timelines."""
        from situgraph.evaluation import pictures

        first = self.scores.iloc[0]
        if self.compared:
            right = self.scores[(self.scores.measure == "accuracy") & (self.scores.model != "majority")]
            shares = ", ".join(f"{row.task.partition('/')[2]} {row.value:.0%}" for row in right.itertuples())
            return pictures.timelines(*self.compared, f"{first.dataset}: time right is {shares}", Path(path))
        matrix = self.confusion.pivot_table("amount", "actual", "predicted", "sum", fill_value=0)
        scored = [label for label in matrix.index if label in set(self.classes.label)]
        rows, columns = ([*scored, *axis.difference(scored)] for axis in (matrix.index, matrix.columns))
        matrix = matrix.reindex(index=rows, columns=columns, fill_value=0)
        matrix.index = [label if label in scored else f"{label} (untrained)" for label in rows]
        title = f"{first.recognizer} ({first.model}) on {first.dataset}\n{first.task}, macro F1 {self.score():.3f}"
        return pictures.confusion(matrix, title, Path(path))


def evaluate(study: "Study", request: Request) -> Evaluation:
    graph, drawn = study.graph, None
    members = (
        [] if request.recognizer == PIPELINE else [registry.named(n, graph) for n in request.recognizer.split("+")]
    )
    learners = [one for one in members if isinstance(one, LearnedRecognizer)]
    if members and len(learners) == len(members):
        runs = [_held_out(learners, request)]
    elif len(members) > 1:
        raise ModelError("Only trained recognizers can be fused here. Evaluate the pipeline to score others together.")
    elif request.split or request.model not in (None, "default") or request.labels or request.device:
        raise InputError(f"{request.recognizer} is scored as it stands, so it takes no split, model, label or device.")
    elif members:
        runs = [Run(graph, request.recognizer, "default", request.datasets, "annotated-time", request.seed)]
        timelines.of_recognizer(runs[0], members[0])
    else:
        study.infer()
        drawn = timelines.of_pipeline(graph, request.datasets)
        levels = {
            one: Run(graph, PIPELINE, "current", request.datasets, f"holistic/{one.name}", request.seed)
            for one in CATEGORIES
        }
        runs = [run for category, run in levels.items() if timelines.compare(run, category, *drawn)]
    scores, classes, folds, confusion = (
        pd.concat([study.query(name, run=run.name) for run in runs], ignore_index=True)
        for name in ("scores", "class-scores", "fold-scores", "confusion")
    )
    return Evaluation(scores, classes, folds, confusion, drawn)


def _held_out(members: list[LearnedRecognizer], request: Request) -> Run:
    graph = members[0].graph
    if len({one.category for one in members}) > 1 or len({one.name for one in members}) < len(members):
        raise ModelError("Only different recognizers of one category can be fused.")
    settings = {"labels": ", ".join(sorted(request.labels)), "device": request.device or ""}
    split: splits.Split | Model
    if isinstance(request.model, str) and request.model == SHIPPED:
        split = _shipped(members, request)
        recipes, model, task = [members[0].recipe(split.recipe)], SHIPPED, "unseen-dataset"
    else:
        models = request.model.split("+") if isinstance(request.model, str) else [request.model]
        if len(models) not in (1, len(members)):
            raise ModelError("Give one model for all the recognizers, or one for each, joined by +.")
        recipes = [one.recipe(name, request.seed) for one, name in zip(members, models * len(members), strict=False)]
        model = "+".join(dict.fromkeys(recipe.name for recipe in recipes))
        split = splits.Split.select(
            graph, request.split or splits.DEFAULT, request.datasets, request.folds, request.seed
        )
        task, settings["split"] = split.name + "/within-participants" * request.within_participants, split.sparql
    settings = {key: value for key, value in settings.items() if value}
    run = Run(
        graph,
        request.recognizer,
        model,
        request.datasets,
        task,
        request.seed,
        settings,
        not request.within_participants,
    )
    entrants = [
        holdout.Entrant.prepare(one, recipe, request.datasets, split, request.labels, request.device)
        for one, recipe in zip(members, recipes, strict=True)
    ]
    holdout.evaluate(run, entrants)
    return run


def _shipped(members: list[LearnedRecognizer], request: Request) -> Model:
    content = members[0].shipped()
    if len(members) > 1 or request.split or content is None:
        raise ModelError(f"Only one recognizer that has a shipped model is scored so, with no split. {members[0].cure}")
    sources = members[0].graph.select("sources")
    if formats := set(sources.format[sources.dataset.isin(request.datasets)]) & set(members[0].shipped_from):
        raise ModelError(f"The shipped model was trained on {', '.join(sorted(formats))}. Score it on other data.")
    return Model.loads(content)
