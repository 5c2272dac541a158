"""The privacy audit."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import pandas as pd

from situgraph.kg.errors import InputError
from situgraph.recognizers.threads import single_threaded
from situgraph.verbs.base import Names, OpenStudy, listed

if TYPE_CHECKING:
    from situgraph.audit.results import Audit


class Auditing(OpenStudy):
    @single_threaded()
    def audit(
        self,
        dataset: str | None = None,
        *,
        verdicts_only: bool = False,
        apply_to: Names = (),
        remedies: Names = (),
        seed: int = 0,
        on_verdicts: "Callable[[Audit], object] | None" = None,
    ) -> "Audit":
        """Find what a minute of a data set gives away, and store the results. No inferred attribute is stored.

        The verdicts come first, and are handed to `on_verdicts`. Unless `verdicts_only`, the published classifiers
        follow, and then the usual remedies and any more `remedies`. `apply_to` names data sets without the labels.
        """
        from situgraph.audit.remedies import Remedy
        from situgraph.audit.results import Audit
        from situgraph.audit.steps import Auditor

        extra = [Remedy.named(name) for name in listed(remedies)]
        self._prepare()
        dataset = self._audited(dataset)
        auditor = Auditor(self.graph, dataset, self._known("sg:Dataset", apply_to), seed)
        auditor.judge()
        if on_verdicts:
            on_verdicts(Audit.read(self.graph, dataset))
        auditor.apply()
        if extra or not verdicts_only:
            auditor.try_remedies(extra)
        if not verdicts_only:
            auditor.compare()
        return Audit.read(self.graph, dataset)

    @single_threaded()
    def recording_features(self, dataset: str | None = None) -> pd.DataFrame:
        """The published features of every recording, beside its participant, device and own attributes."""
        from situgraph.audit import recordings

        self._prepare()
        found, _ = recordings.load(self.graph, name := self._audited(dataset), most=2**62)
        if not found:
            raise InputError(f"The data set {name} has no motion. Ingest some into it, or check --dataset.")
        tables = []
        for device, own in found.items():
            known = own.table[["participant"]].assign(device=device)
            described = recordings.attributes(self.graph, own.table.described)
            taken = {name: f"{name} of the recording" for name in (*known, *own.statistics)}
            tables.append(pd.concat([known, described.rename(columns=taken), own.statistics], axis=1))
        return pd.concat(tables, ignore_index=True)

    def _audited(self, dataset: str | None) -> str:
        if dataset is not None:
            return self._known("sg:Dataset", dataset)[0]
        if len(names := sorted(set(self.query("sources").dataset))) != 1:
            raise InputError(f"Say which data to audit with --dataset. The store has: {', '.join(names) or 'none'}.")
        return str(names[0])
