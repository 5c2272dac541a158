import subprocess
import sys
from io import BytesIO

import pyoxigraph as ox
import pytest
from support import START, count, intervals, snapshot, teach, timeline

from situgraph import SitugraphError, Study, simulation
from situgraph.kg import change, exchange, validation
from situgraph.kg.store import Graph
from situgraph.kg.terms import PROLOGUE, SG


@pytest.fixture(scope="module")
def demo():
    return Study.demo()


@pytest.mark.parametrize("name", ["study.nq", "study.trig", "study.jsonld"])
def test_an_export_ingested_into_an_empty_store_gives_the_same_graph(demo, tmp_path, name):
    demo.export(tmp_path / name)

    with Study(tmp_path / "copy") as copy:
        copy.ingest(tmp_path / name)
        assert snapshot(copy) == snapshot(demo)
        assert copy.ingest(tmp_path / name) == {}
        assert copy.infer() == {}


def test_an_imported_study_needs_no_source_files_to_go_on(demo, study, tmp_path):
    demo.export(tmp_path / "study.nq")
    study.ingest(tmp_path / "study.nq")

    study.ingest(simulation.motion(START, [("Running", 9)]), participant="p01")
    study.infer()

    assert timeline(study, "activity") == [("Running", 0, 9)]
    assert study.train("inertial-activity", model="paper").examples["Running"] == 30


@pytest.mark.parametrize("keep", [lambda text: text[: len(text) // 2], lambda text: text[: text.rindex(b"\n<")]])
def test_a_cut_off_export_is_refused(demo, study, write, keep):
    demo.export(content := BytesIO())
    before = snapshot(study)

    with pytest.raises(SitugraphError, match="cut off"):
        study.ingest(write("cut.nq", keep(content.getvalue())))
    assert snapshot(study) == before


def test_a_folder_keeps_nothing_of_a_refused_export_and_then_takes_a_whole_one(demo, write, tmp_path):
    demo.export(content := BytesIO())
    whole = content.getvalue()
    endless = b"".join(line for line in whole.splitlines(True) if b"#hasEndTime>" not in line)
    refusals = []  # Their tracebacks stay alive, as they do in a notebook.

    with Study(tmp_path / "copy") as copy:
        before = snapshot(copy), sorted((tmp_path / "copy").iterdir())
        for damaged, cause in ((whole[:-99], "cut off"), (endless, "exactly one end time")):
            with pytest.raises(SitugraphError, match=cause) as refusal:
                copy.ingest(write("study.nq", damaged))
            refusals.append(refusal)
            assert (snapshot(copy), sorted((tmp_path / "copy").iterdir())) == before
        copy.ingest(write("study.nq", whole))

    with Study(tmp_path / "copy") as copy:
        assert snapshot(copy) == snapshot(demo)


def test_an_export_is_not_mixed_into_another_study(demo, study, tmp_path):
    demo.export(tmp_path / "study.nq")
    study.ingest(intervals(("activity", "Sitting", 0, 9)), format="annotations")

    with pytest.raises(SitugraphError, match="new folder"):
        study.ingest(tmp_path / "study.nq")


def test_validation_finds_a_damaged_graph(study):
    study.ingest(intervals(("activity", "Sitting", 0, 9)), format="annotations")
    assert study.validate().empty

    study.graph.store.update(f"DELETE WHERE {{ ?a <{SG}hasEndTime> ?end }}")

    assert study.validate().problem.tolist() == ["it needs exactly one end time"]


def test_a_folder_is_validated_in_parts_with_the_same_findings(demo, tmp_path, monkeypatch):
    monkeypatch.setattr("situgraph.kg.exchange._NODES_AT_ONCE", 100)
    demo.backup(tmp_path / "backup")

    with Study.restore(tmp_path / "backup", tmp_path / "store") as study:
        assert study.validate().empty
        study.graph.store.update(
            PROLOGUE + "DELETE { ?a sg:hasEndTime ?end } WHERE { ?a a sg:Annotation ; sg:label sg:Sitting ; "
            "sg:hasEndTime ?end } ; DELETE WHERE { <urn:situgraph:dataset/simulated-morning> a ?kind }"
        )

        found = exchange.validate_stored(study.graph, [""])
        assert found == exchange.validate(study.graph.store) and len(found) == 3 + 3


@pytest.mark.parametrize("rows", [1, 3000])
def test_a_write_that_breaks_a_shape_leaves_the_graph_as_it_was(study, rows):
    good = [("activity", "Sitting", second, second + 1) for second in range(rows)]
    before = snapshot(study)

    with pytest.raises(SitugraphError, match=f"row {rows + 2}: the end is not after the start"):
        study.ingest(intervals(*good, ("activity", "Walking", 20, 10)), format="contexts")
    assert snapshot(study) == before


def test_both_shacl_engines_find_the_same_violations(demo):
    pytest.importorskip("shacl")
    nodes = {}
    for quad in demo.graph.store.quads_for_pattern(None, None, None, ox.DefaultGraph()):
        nodes.setdefault(quad.subject, []).append(quad)
    kinds = {frozenset(quad.predicate for quad in quads): quads for quads in nodes.values()}
    # A node of each kind, with each of its facts in turn missing, or given a second and senseless value.
    lines = []
    for quads in kinds.values():
        for damaged in quads:
            for extra in ("", f"{damaged.predicate} -7 ; {damaged.predicate} {damaged.object} ;"):
                facts = " ; ".join(f"{quad.predicate} {quad.object!s}" for quad in quads if quad != damaged)
                lines.append(f"<urn:test:{len(lines)}> {extra} {facts} .")
    turtle = PROLOGUE + "\n".join(lines)

    native, reference = (
        {(one.node, one.message) for one in engine(turtle)}
        for engine in (validation.by_native_engine, validation.by_pyshacl)
    )

    assert len({message for _, message in reference}) > 15
    assert {node for node, _ in native} == {node for node, _ in reference}
    # Only the native engine calls a number and a time out of order; both find the number.
    assert reference <= native


def test_a_large_file_that_was_cut_short_is_not_used_until_it_is_finished(study, monkeypatch):
    teach(study)
    table = simulation.motion(START, [("Walking", 60)])
    monkeypatch.setattr(change, "_BULK_FROM_NODES", 10)
    monkeypatch.setattr(change, "_PIECE_CHARACTERS", 20_000)
    load, calls = Graph.load, iter(range(99))

    def failing(self, nodes):
        if next(calls) > 1:
            raise OSError("No space left on device")
        load(self, nodes)

    with monkeypatch.context() as disk, pytest.raises(SitugraphError, match="No space"):
        disk.setattr(Graph, "load", failing)
        study.ingest(table, participant="p01")
    assert 0 < count(study, "?w a sg:MotionWindow ; sg:participant/rdfs:label 'p01'") < 20
    assert study.validate().empty
    with pytest.raises(SitugraphError, match="cut short"):
        study.infer()

    study.ingest(table, participant="p01")
    study.infer()

    assert timeline(study, "activity") == [("Walking", 0, 60)]


def test_a_store_in_use_is_reported_and_kept(tmp_path):
    with Study(tmp_path / "store") as study:
        study.ingest(intervals(("activity", "Sitting", 0, 9)), format="annotations")
        command = [sys.executable, "-m", "situgraph", "infer", "--store", tmp_path / "store"]
        other = subprocess.run(command, capture_output=True, text=True)

    assert other.returncode == 1
    assert "in use by another process" in other.stderr
    assert "Traceback" not in other.stderr
    with Study(tmp_path / "store") as study:
        assert len(study.query("annotations")) == 1


def test_a_store_of_a_newer_format_is_refused(write):
    with pytest.raises(SitugraphError, match=r"format 99.*Upgrade"):
        Study(write("store/situgraph.json", '{"format": 99}').parent)


def test_a_folder_of_other_files_is_not_made_a_store(write):
    folder = write("thesis/draft.txt", "").parent

    with pytest.raises(SitugraphError, match="not a store"):
        Study(folder)
    assert [path.name for path in folder.iterdir()] == ["draft.txt"]
