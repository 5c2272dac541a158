"""The Python interface. The command line is a thin layer over it."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any, Self

import pandas as pd
import pyoxigraph as ox

from situgraph import results
from situgraph.kg import exchange, ontology, sparql, times
from situgraph.kg.errors import InputError, ModelError, StoreError
from situgraph.kg.store import Graph
from situgraph.recognizers.threads import single_threaded

if TYPE_CHECKING:
    import rdflib

    from situgraph.evaluation.evaluate import Evaluation
    from situgraph.recognizers.learned import Training

Names = str | Iterable[str]


class Study:
    """A store of recordings and of all that is derived from them.

    Without a folder, the study lives in memory. Only one process can have a folder open, so close the study, or
    use it in a `with` block. Whatever a user can cure is raised as a `SitugraphError`.
    """

    def __init__(self, store: str | os.PathLike[str] | None = None, *, create: bool = True) -> None:
        self.graph = Graph(None if store is None else Path(store).expanduser(), create=create)
        if not ontology.installed(self.graph):
            ontology.install(self.graph)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.graph.close()

    @classmethod
    def demo(cls, store: str | os.PathLike[str] | None = None) -> Self:
        """A small study of simulated recordings, built through ingest, train and infer."""
        from situgraph import demo

        study = cls(store)
        try:
            demo.build(study)
        except BaseException:
            study.close()
            raise
        return study

    def ingest(
        self,
        *sources: str | os.PathLike[str] | pd.DataFrame,
        format: str | None = None,
        dataset: str | None = None,
        participant: str | None = None,
        device: str | None = None,
        timezone: str | None = None,
        start: str | None = None,
        time_unit: str | None = None,
        acc_unit: str | None = None,
        gyro_unit: str | None = None,
        acc_sign: str = "android",
        speech_encoder: bool = False,
        replace: bool = False,
    ) -> dict[str, int]:
        """Read files, folders, zips or frames, and return counts for the files that brought something new.

        Each file is stored whole or not at all, and ingesting it twice changes nothing.
        """
        from situgraph import ingestion
        from situgraph.mappers.clock import MICROSECONDS
        from situgraph.mappers.records import Options

        _choose("device", device, ("phone", "watch"))
        _choose("time_unit", time_unit, MICROSECONDS)
        _choose("acc_sign", acc_sign, ("android", "apple"))
        ontology.install(self.graph)
        options = Options(
            ontology.Ontology(self.graph),
            participant=participant,
            device=device,
            timezone=timezone and times.checked_zone(timezone),
            start=start,
            time_unit=time_unit,
            acc_unit=acc_unit,
            gyro_unit=gyro_unit,
            acc_sign=acc_sign,
            speech_encoder=speech_encoder,
        )
        with TemporaryDirectory(prefix="situgraph-") as scratch:
            paths = []
            for number, source in enumerate(sources, 1):
                if isinstance(source, pd.DataFrame):
                    # Through the one table reader, so that a frame is checked exactly as a file is.
                    paths.append(Path(scratch, f"frame-{number}.csv"))
                    ingestion.save_frame(source, paths[-1])
                else:
                    paths.append(Path(source).expanduser())
            return dict(ingestion.ingest(self.graph, paths, format, dataset, options, replace))

    @single_threaded()
    def train(self, recognizer: str, *, dataset: Names = (), participants: Names = (), model: Any = None) -> "Training":
        """Train on the annotated windows of some data sets and participants, or of all. `infer` then uses it."""
        from situgraph.recognizers import registry
        from situgraph.recognizers.learned import LearnedRecognizer

        self._prepare()
        learner = registry.named(recognizer, self.graph)
        if not isinstance(learner, LearnedRecognizer):
            raise ModelError(f"{recognizer} is not trained. {learner.cure}")
        recipe = learner.recipe(model)
        windows = learner.annotated(self._known("sg:Dataset", dataset), self._known("sg:User", participants))
        return learner.train(windows, recipe)

    @single_threaded()
    def infer(self) -> dict[str, int]:
        """Recognize, unify and classify whatever is new or outdated, and count what was worked on."""
        from situgraph import inference

        self._prepare()
        return dict(inference.infer(self.graph))

    @single_threaded()
    def evaluate(
        self,
        recognizer: str,
        *,
        dataset: Names = (),
        model: Any = None,
        split: str | Path | None = None,
        folds: int = 5,
        seed: int = 0,
        labels: Names = (),
        device: str | None = None,
        within_participants: bool = False,
    ) -> "Evaluation":
        """Score a recognizer, several joined by `+`, or the `pipeline`, against annotations, and store the run.

        `model` is a recipe's name, `shipped`, or a scikit-learn estimator. `split` is a named split or a `.rq`
        file; by default one participant is left out at a time. The current model stays as it is.
        """
        from situgraph.evaluation.evaluate import Request, evaluate

        _choose("device", device, ("phone", "watch"))
        self._prepare()
        datasets = self._known("sg:Dataset", dataset)
        if not datasets and len(datasets := sorted(set(self.query("sources").dataset))) != 1:
            raise InputError(f"Say which data to use with --dataset. The store has: {', '.join(datasets) or 'none'}.")
        request = Request(recognizer, datasets, model, split, folds, seed, _listed(labels), device, within_participants)
        return evaluate(self, request)

    def query(self, query: str | Path, /, *, local_times: bool = False, **parameters: str) -> Any:
        """Run a named query, a `.rq` file or SPARQL text.

        SELECT gives a frame, ASK a truth value, and CONSTRUCT or DESCRIBE an rdflib graph. Times in a frame are
        UTC timestamps; with `local_times` they stay ISO 8601 text with the offset that they were stored with.
        """
        result = sparql.ask(self.graph, results.sparql_of(query, parameters))
        if isinstance(result, ox.QuerySolutions):
            return results.frame(result, local_times=local_times)
        return exchange.as_rdflib(result) if isinstance(result, ox.QueryTriples) else bool(result)

    def export(
        self, target: str | os.PathLike[str] | IO[bytes] | None = None, *, format: str | None = None
    ) -> "rdflib.Graph | None":
        """Write the whole graph to a file or a stream, or without a target return it as an rdflib graph.

        The format follows the file's ending, and is otherwise N-Quads.
        """
        _choose("format", format, exchange.FORMATS)
        if target is None:
            return exchange.as_rdflib(quad.triple for quad in self.graph.store)
        if not isinstance(target, str | os.PathLike):
            exchange.export(self.graph, target, format or "nquads")
            return None
        path = Path(target).expanduser()
        exchange.export_file(self.graph, path, format or exchange.SUFFIXES.get(path.suffix, "nquads"))
        return None

    def validate(self) -> pd.DataFrame:
        """Check the whole graph against the SHACL shapes. The frame of violations is empty if it conforms."""
        found = exchange.validate(self.graph.store)
        return pd.DataFrame(
            [(one.node.strip("<>"), one.message, one.value) for one in found], columns=["node", "problem", "value"]
        )

    def _prepare(self) -> None:
        """Before anything is derived from the data: today's ontology, and no half of a file."""
        ontology.install(self.graph)
        if sources := self.graph.subjects("sg:incomplete"):
            names = ", ".join(self.graph.values(sources, "rdfs:label"))
            raise StoreError(f"The ingest of {names} was cut short. Run the same ingest again to finish it.")

    def _known(self, kind: str, names: Names) -> list[str]:
        wanted = _listed(names)
        known = self.graph.values(self.graph.subjects("rdf:type", kind), "rdfs:label")
        for name in wanted:
            if name not in known:
                what = "data set" if kind == "sg:Dataset" else "participant"
                raise InputError(f"The store has no {what} {name!r}. It has: {', '.join(known[:30]) or 'none'}.")
        return wanted


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _choose(option: str, value: str | None, choices: Iterable[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{option} cannot be {value!r}. Use one of {', '.join(choices)}.")
