"""Runs an audit step by step. Each step stores what it found, so one that is cut short keeps the earlier ones."""

import logging
from collections.abc import Sequence
from itertools import product

import pandas as pd

from situgraph.audit import comparison, costs, homes, recordings, transfer, verdicts
from situgraph.audit.findings import Findings
from situgraph.audit.remedies import Remedy
from situgraph.audit.targets import Folds, Target, targets
from situgraph.audit.verdicts import BY_PARTICIPANT, CANNOT_TELL, IDENTITIES, PERMUTATIONS, SHUFFLED_ROWS
from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph
from situgraph.progress import progress
from situgraph.recognizers.attributes.classifiers import CLASSIFIERS
from situgraph.recognizers.attributes.inference import Discriminant

log = logging.getLogger(__name__)

# The paper's headline, which stands beside each verdict.
_PUBLISHED = "svm", SHUFFLED_ROWS


class Auditor:
    def __init__(self, graph: Graph, dataset: str, others: Sequence[str], seed: int) -> None:
        """Reads the data and refuses what cannot be done, before anything is stored or any time is spent."""
        self.graph, self.dataset, self.seed = graph, dataset, seed
        self.recordings, self.motions = recordings.load(graph, dataset)
        self.homes, self.home_verdict = homes.exposed(graph, dataset)
        if not (self.recordings or self.home_verdict):
            raise InputError(
                f"The data set {dataset} has neither coordinates nor 6 s of unbroken motion to audit. "
                "Ingest some into it, or check --dataset."
            )
        self.targets = {device: targets(graph, own) for device, own in self.recordings.items()}
        self.others = {name: recordings.load(graph, name, transfer.MOST_RECORDINGS) for name in others}
        for name, (theirs, _) in self.others.items():
            if name == dataset or not any(self._testable(device) for device in theirs):
                raise InputError(
                    f"Nothing learned on {dataset} can be applied to {name}. That needs another data set with motion "
                    f"from the same kind of device, and an attribute of {dataset} with two values of two people each."
                )
        self.folds = Folds(graph, dataset, seed)
        self.findings = Findings(graph, dataset, seed)

    def judge(self) -> None:
        rows = []
        for device, own in self.recordings.items():
            sides = self.folds.sides(own.table.participant, verdicts.FOLDS)
            discriminant = Discriminant(own.blocks, sides if self._testable(device) else [])
            rows += [self._attribute(device, one, discriminant) for one in self.targets[device]]
            rows += self._identities(device)
        if self.home_verdict:
            rows.append({"device": "gps", "attribute": "home", **self.home_verdict})
        table = pd.DataFrame(rows, dtype=object)
        self.findings.table("Verdict", table.assign(position=table.index))
        self.findings.table("HomeExposure", self.homes)
        if self.recordings and not any(self.targets.values()):
            log.info("No attribute of these people is known, so none is tested. A participants table gives some.")

    def compare(self) -> None:
        """The published classifiers, with people held out and without, and the features' information gain."""
        for device, own in self.recordings.items():
            wanted = self._testable(device)
            steps = list(product(wanted, CLASSIFIERS, (BY_PARTICIPANT, SHUFFLED_ROWS)))
            for target, model, task in progress(steps, "Comparing classifiers", "model"):
                if (model, task) != _PUBLISHED:
                    self._compared(device, target, model, task)
            if gains := [comparison.information_gain(own.statistics, one.name, one.codes, self.seed) for one in wanted]:
                self.findings.table("InformationGain", pd.concat(gains), device=device)

    def try_remedies(self, extra: Sequence[Remedy]) -> None:
        for device, motion in self.motions.items():
            table = costs.measured(motion, self.dataset, costs.offered(motion, extra), self.folds, self.seed)
            self.findings.table("RemedyEffect", table, device=device)

    def apply(self) -> None:
        for name, (theirs, motions) in self.others.items():
            for device in filter(self._testable, theirs):
                doing = transfer.activities(theirs[device], motions.get(device), name)
                found = transfer.applied(
                    self.recordings[device], self._testable(device), theirs[device], doing, self.seed
                )
                tables = {
                    "TransferCheck": found.checks,
                    "TransferCount": found.counts,
                    "InformationGain": found.gains,
                    "EmbeddedRecording": found.points,
                }
                for kind, table in tables.items():
                    self.findings.table(kind, table, device=device, applied_to=name)
                for one in found.checks[found.checks.warning != ""].itertuples():
                    log.warning("The classifier of %s, applied to %s. %s", one.attribute, name, one.warning)

    def _testable(self, device: str) -> list[Target]:
        return [one for one in self.targets.get(device, []) if not one.obstacle]

    def _attribute(self, device: str, target: Target, discriminant: Discriminant) -> dict[str, object]:
        row: dict[str, object] = {"device": device, "attribute": target.name}
        if target.obstacle:
            return row | {"verdict": CANNOT_TELL, "reason": target.obstacle}
        verdict, scores = verdicts.inferred(discriminant, target, PERMUTATIONS, self.seed).verdict(self.seed)
        self.findings.scores(device, BY_PARTICIPANT, target.name, "discriminant", scores)
        return row | verdict | {"shuffled_rows": self._compared(device, target, *_PUBLISHED)}

    def _identities(self, device: str) -> list[dict[str, object]]:
        own, motion = self.recordings[device], self.motions.get(device)
        rows: list[dict[str, object]] = []
        for (task, name), pieces in zip(IDENTITIES.items(), (own, motion.halves if motion else None), strict=True):
            row: dict[str, object] = {"device": device, "attribute": name}
            if pieces and (test := verdicts.linked(pieces.table, pieces.blocks, PERMUTATIONS, self.seed)):
                verdict, scores = test.verdict(self.seed)
                self.findings.scores(device, task, "identity", "nearest-recording", scores)
                rows.append(row | verdict)
            elif pieces is own:
                reason = "It needs two people who each have two recordings with a pause between them."
                rows.append(row | {"verdict": CANNOT_TELL, "reason": reason})
        return rows

    def _compared(self, device: str, target: Target, model: str, task: str) -> float | None:
        """Store one classifier's scores, and return its accuracy."""
        scores = comparison.compared(model, task, self.recordings[device], target, self.folds, self.seed)
        if not scores:
            log.info("%s has too few recordings for %s on %s.", target.name, model, task)
            return None
        # The baseline is the same for all the classifiers, and each task lists it once.
        kept = [one for one in scores if not one.baseline or (model, task) == _PUBLISHED]
        self.findings.scores(device, task, target.name, model, kept)
        return next(one.value for one in kept if one.measure == "accuracy")
