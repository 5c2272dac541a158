"""The tables and pictures of each stored privacy audit."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from situgraph.kg.store import Graph
from situgraph.reporting.section import Picture, Section

if TYPE_CHECKING:
    from situgraph.audit.results import Audit

ORDER = 80
_MOST_EXAMPLES = 3

Blocks = Iterator[str | pd.DataFrame | Picture]


def sections(graph: Graph) -> Iterator[Section]:
    for dataset, audited in graph.rows("audit/audits"):
        # A report with no audit in it need not wait for scikit-learn to load.
        from situgraph.audit.findings import basis
        from situgraph.audit.results import Audit

        audit = Audit.read(graph, dataset)
        stale = ["The data have changed since this audit. Run it again."] * (audited != basis(graph, dataset))
        parts = _verdicts(audit), _remedies(audit), _classifiers(audit), _data(graph, dataset, audit)
        blocks = [block for part in (*parts, _transfers(graph, dataset, audit)) for block in part]
        yield Section(f"Privacy audit of {dataset}", [*stale, *blocks])


def _verdicts(audit: "Audit") -> Blocks:
    yield "What one minute of these data gives away. No verdict says that the data are safe to share."
    yield audit.in_words()
    if len(audit.homes):
        yield "Whose home shows:"
        yield audit.homes.drop(columns="dataset")


def _remedies(audit: "Audit") -> Blocks:
    from situgraph.audit import pictures

    if audit.remedies.empty:
        return
    yield audit.remedies_heading
    yield audit.trade_offs()
    if audit.advice:
        yield audit.advice
    for device, own in audit.remedies.groupby("device"):
        caption = (
            f"Leakage from the {device}, as balanced accuracy, against activity F1. The dotted line is chance. Where "
            "the unprotected samples leak, a remedy in the green corner is enough."
        )
        yield Picture(caption, pictures.trade_offs(own))


def _classifiers(audit: "Audit") -> Blocks:
    scores = audit.classifier_scores()
    if scores.empty:
        return
    yield (
        "The accuracy of each classifier. Only by-participant holds people out: with shuffled-rows, a classifier "
        "can recognize the person and recall their attribute. The discriminant gives the verdicts."
    )
    yield audit.classifiers()
    published = scores[~scores.model.isin(["discriminant", "majority"])]
    if len(published):
        yield "All measures of the published classifiers, over five runs of 5-fold cross-validation:"
        keys = ["device", "attribute", "task", "model"]
        yield published.pivot_table("value", keys, "measure").drop(columns="balanced-accuracy").reset_index()


def _data(graph: Graph, dataset: str, audit: "Audit") -> Blocks:
    """The distributions and signals are drawn from the data as they are now, so that no copy of them is stored."""
    from situgraph.audit import pictures, recordings
    from situgraph.audit.targets import targets
    from situgraph.kg.windows import Windows

    found, motions = recordings.load(graph, dataset)
    for device, own in found.items():
        counts = {
            one.name: pd.Series(one.codes[one.rows]).value_counts().sort_index().set_axis(one.values)
            for one in targets(graph, own)
            if not one.obstacle
        }
        if counts:
            yield Picture(f"The attributes of the {device} recordings.", pictures.distributions(counts))
        if device in motions:
            table = motions[device].windows.table
            longest = table.groupby(["participant", "recording"]).size().groupby("participant").idxmax()
            examples = {
                name: Windows(graph, table[table.recording == number]) for name, number in longest[:_MOST_EXAMPLES]
            }
            yield Picture(f"Example recordings from the {device}.", pictures.signals(examples))
    for device, gains in audit.information_gain[audit.information_gain.applied_to.isna()].groupby("device"):
        caption = (
            f"The information gain of each {device} feature. Nobody is held out here, so it includes who they are."
        )
        yield Picture(caption, pictures.gains(gains))


def _transfers(graph: Graph, dataset: str, audit: "Audit") -> Blocks:
    from situgraph.audit import pictures
    from situgraph.audit.results import stored

    points = stored(graph, "audit/points", dataset)
    for heading, counts in audit.contingency_tables():
        yield heading
        yield counts
    for (other, device), gains in audit.information_gain.groupby(["applied_to", "device"]):
        caption = f"The information gain of each {device} feature in {other}, for its activity and for each prediction."
        yield Picture(caption, pictures.gains(gains))
        own = points[(points.applied_to == other) & (points.device == device)]
        yield Picture(f"t-SNE of some recordings of {other}, by activity, and of {dataset}.", pictures.embedding(own))
