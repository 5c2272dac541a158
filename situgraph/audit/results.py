"""A stored audit as frames, and in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from situgraph import queries, results
from situgraph.audit import costs
from situgraph.audit.verdicts import IDENTITIES, LEAKS
from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph
from situgraph.kg.terms import text
from situgraph.recognizers.attributes.classifiers import CLASSIFIERS


def stored(graph: Graph, query: str, dataset: str) -> pd.DataFrame:
    return results.frame(graph.run(queries.bind(queries.source(query), {"dataset": text(dataset)})))


@dataclass(frozen=True)
class Audit:
    """The rows of the named queries `audit-verdicts`, `scores`, `audit-remedies` and so on, for one data set."""

    verdicts: pd.DataFrame
    scores: pd.DataFrame
    remedies: pd.DataFrame
    information_gain: pd.DataFrame
    transfer: pd.DataFrame
    homes: pd.DataFrame

    @classmethod
    def read(cls, graph: Graph, dataset: str) -> Self:
        scores = results.frame(graph.run(queries.bind(queries.source("scores"), {})))
        scores = scores[(scores.dataset == dataset) & scores.recognizer.str.endswith("-attributes")]
        names = ("verdicts", "remedies", "information-gain", "transfer", "homes")
        verdicts, *others = (stored(graph, f"audit-{name}", dataset) for name in names)
        return cls(verdicts, scores.reset_index(drop=True), *others)

    def verdict(self, attribute: str) -> str:
        """`leaks`, `cannot tell` or `no leak found`: the worst that any device has."""
        own = set(self.verdicts.verdict[self.verdicts.attribute == attribute])
        if not own:
            raise InputError(
                f"{attribute!r} was not audited. These were: {', '.join(self.verdicts.attribute.unique())}."
            )
        return LEAKS if LEAKS in own else min(own)

    def in_words(self) -> pd.DataFrame:
        """Each `attribute`, its `verdict`, and the `evidence` as a sentence or two."""
        table = self.verdicts
        several = table.device[table.device != "gps"].nunique() > 1
        return pd.DataFrame(
            [(one.attribute + f" ({one.device})" * several, one.verdict, _evidence(one)) for one in table.itertuples()],
            columns=["attribute", "verdict", "evidence"],
        )

    def classifier_scores(self) -> pd.DataFrame:
        """The scores for attributes, with the `device` and the `attribute` in columns of their own."""
        parts = self.scores.task.str.extract("(?s)(?P<task>[^/]*)/(?P<attribute>.*)")
        own = self.scores.assign(device=self.scores.recognizer.str.removesuffix("-attributes"), **parts)
        return own[~own.task.isin(IDENTITIES)]

    def classifiers(self, measure: str = "accuracy") -> pd.DataFrame:
        """One measure, with a row for each attribute and task, and a column for each classifier."""
        scores = self.classifier_scores()
        table = scores[scores.measure == measure].pivot_table("value", ["device", "attribute", "task"], "model")
        return table[[name for name in ("majority", "discriminant", *CLASSIFIERS) if name in table]].reset_index()

    def contingency_tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """A heading, and the recordings of each activity and predicted value, for each attribute of each transfer."""
        for (other, device, attribute), own in self.transfer.groupby(["applied_to", "device", "attribute"]):
            counts = own.pivot_table("recordings", "activity", "predicted", "sum").reset_index(names="(activity)")
            warning = own.warning.fillna("").iloc[0]
            yield (
                f"What the SVM predicts for {attribute} in the {device} recordings of {other}. {warning}".strip(),
                counts,
            )

    def trade_offs(self) -> pd.DataFrame:
        """A row for each remedy: its activity F1, and the balanced accuracy that is left for each attribute."""
        rows = []
        for device, own in self.remedies.groupby("device"):
            for remedy, effects in own.groupby("remedy", sort=False):
                left = dict(zip(effects.attribute, effects.leakage, strict=True))
                rows.append(left | {"device": device, "remedy": remedy, "activity F1": effects.activity_f1.iloc[0]})
            rows.append(dict(zip(own.attribute, own.chance, strict=True)) | {"device": device, "remedy": "(chance)"})
        return pd.DataFrame(
            rows, columns=list(dict.fromkeys(["device", "remedy", "activity F1", *self.remedies.attribute]))
        )

    @property
    def remedies_heading(self) -> str:
        """What the table of `trade_offs` shows."""
        unannotated = self.remedies.device[self.remedies.reference != "annotations"].unique()
        return (
            "Each remedy's activity F1, and the balanced accuracy that it leaves to the best of three inferences. "
            "All are trained again on the protected samples; recordings that have only statistics take no part."
        ) + "".join(
            f" The {device} has too few annotations, so its F1 is the shipped model's agreement with itself."
            for device in unannotated
        )

    @property
    def advice(self) -> str:
        """What to do about the leaks. Empty unless remedies have been measured on samples that leak."""
        if not (judged := self.remedies.attribute[self.remedies.removed.notna()].unique().tolist()):
            return ""
        goal = f"removes half of each leak ({', '.join(judged)}) for at most {costs.AFFORDABLE} of activity F1"
        if remedy := costs.advised(self.remedies):
            words = f"export --share --remedy {remedy} applies the mildest remedy that {goal}."
        else:
            words = f"No remedy {goal}. The strongest is contexts-only, which export --share applies by default."
        leaks = self.verdicts.attribute[(self.verdicts.verdict == LEAKS) & (self.verdicts.device != "gps")]
        if unjudged := leaks[~leaks.isin(judged)].unique().tolist():
            words += f" For {', '.join(unjudged)}, the samples show the leak too faintly to judge a remedy."
        return words


def _evidence(row: Any) -> str:
    reason = "" if pd.isna(row.reason) else row.reason
    if pd.isna(row.accuracy):
        return reason
    how = (
        f"Linked to the right one of {round(1 / row.chance)} people in" if row.attribute in IDENTITIES.values() else ""
    )
    words = (
        f"{how or 'With people held out, right for'} {row.accuracy:.0%} of {row.recordings} recordings "
        f"(95% interval {row.lower:.0%} to {row.upper:.0%}; majority {row.majority:.0%}; p={row.p_value:.3f})."
    )
    if pd.notna(row.shuffled_rows):
        words += f" With rows shuffled, as in the paper: {row.shuffled_rows:.0%}."
    return f"{words} {reason}".strip()
