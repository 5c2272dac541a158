"""The Python interface. The command line is a thin layer over it."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from situgraph.kg import exchange, ontology, times
from situgraph.kg.errors import InputError, ModelError
from situgraph.recognizers.threads import single_threaded
from situgraph.verbs.auditing import Auditing
from situgraph.verbs.base import Names, choose, exclusive, listed
from situgraph.verbs.benchmarking import Benchmarking
from situgraph.verbs.copying import Copying
from situgraph.verbs.defining import Defining
from situgraph.verbs.exporting import Exporting
from situgraph.verbs.reporting import Reporting
from situgraph.verbs.serving import Serving

if TYPE_CHECKING:
    from situgraph.evaluation.evaluate import Evaluation
    from situgraph.ingestion import Divert
    from situgraph.recognizers.learned import Training


class Study(Auditing, Benchmarking, Copying, Defining, Exporting, Reporting, Serving):
    """A store of recordings and of all that is derived from them.

    Without a folder, the study lives in memory. Only one process can have a folder open, unless it is served, so
    close the study, or use it in a `with` block. Whatever a user can cure is raised as a `SitugraphError`.
    """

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
        ambient_sound: bool = False,
        place: str | None = None,
        replace: bool = False,
        _divert: "Divert | None" = None,
    ) -> dict[str, int]:
        """Read files, folders, zips or frames, and return counts for the files that brought something new.

        Each file is stored whole or not at all, and ingesting it twice changes nothing.
        """
        from situgraph import ingestion
        from situgraph.mappers.apps import pictures
        from situgraph.mappers.clock import MICROSECONDS
        from situgraph.mappers.records import Options

        choose("device", device, ("phone", "watch"))
        choose("time_unit", time_unit, MICROSECONDS)
        choose("acc_sign", acc_sign, ("android", "apple"))
        if place is not None and format != pictures.MAPPER.name:
            raise InputError("--place says what pictures show. Give --format pictures too, or use annotations.")
        self.graph.refresh()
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
            ambient_sound=ambient_sound,
            place=place,
        )
        with TemporaryDirectory(prefix="situgraph-") as scratch:
            paths = []
            for number, source in enumerate(sources, 1):
                if isinstance(source, pd.DataFrame):
                    # Through the one table reader, so that a frame is checked exactly as a file is.
                    paths.append(Path(scratch, f"frame-{number}.csv"))
                    ingestion.save_frame(source, paths[-1])
                elif format == pictures.MAPPER.name:
                    paths += pictures.within(Path(source).expanduser())
                else:
                    paths.append(Path(source).expanduser())
            return dict(ingestion.ingest(self.graph, paths, format, dataset, options, replace, _divert))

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

    @exclusive
    @single_threaded()
    def infer(self, *, cleaning: bool | None = None) -> dict[str, int]:
        """Recognize, unify and classify whatever is new or outdated, and count what was worked on.

        `cleaning` turns self-cleaning on or off for all contexts, and the store remembers it.
        """
        from situgraph import inference
        from situgraph.recognizers import labelling

        self._prepare()
        if cleaning is not None:
            labelling.set_cleaning(self.graph, cleaning)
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

        choose("device", device, ("phone", "watch"))
        self._prepare()
        datasets = self._known("sg:Dataset", dataset)
        if not datasets and len(datasets := sorted(set(self.query("sources").dataset))) != 1:
            raise InputError(f"Say which data to use with --dataset. The store has: {', '.join(datasets) or 'none'}.")
        request = Request(recognizer, datasets, model, split, folds, seed, listed(labels), device, within_participants)
        return evaluate(self, request)

    def discover_places(self, participant: str | None = None) -> pd.DataFrame:
        """Find stays, significant places and a likely Home from GPS alone, and list the places."""
        from situgraph import places

        self._prepare()
        return places.discover(self.graph, participant)

    def name_place(self, participant: str, number: int, label: str) -> str:
        """Name a discovered place, or correct its name. Returns the label as the ontology spells it."""
        from situgraph import places

        self._prepare()
        return places.name(self.graph, participant, number, label)

    def validate(self) -> pd.DataFrame:
        """Check the whole graph against the SHACL shapes. The frame of violations is empty if it conforms."""
        self.graph.refresh()
        found = exchange.validate_stored(self.graph, ["", *ontology.added_shapes(self.graph)])
        return pd.DataFrame(
            [(one.node.strip("<>"), one.message, one.value) for one in found], columns=["node", "problem", "value"]
        )
