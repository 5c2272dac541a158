"""The same promises on the embedded store, on Oxigraph's server and on Virtuoso, and servers that misbehave."""

import json
import time
from base64 import b64encode
from collections import Counter

import pandas as pd
import pyoxigraph as ox
import pytest
import servers
from support import START, at, count, intervals, snapshot, spare_the_reasoner

from situgraph import SitugraphError, Study, queries, results, simulation
from situgraph.kg.ontology import STORE
from situgraph.kg.remote import endpoint
from situgraph.kg.store import term

AWKWARD = 'Zoë "O\'Neil" <名> =\\u0041 }'
LESSON = [("Sitting", 12), ("Walking", 12)]
HOME = (52.5, 13.4)


@pytest.fixture(scope="module", autouse=True)
def _one_reasoner_run_for_each_question():
    with pytest.MonkeyPatch.context() as patch:
        spare_the_reasoner(patch)
        yield


@pytest.fixture(scope="module")
def oxigraph(tmp_path_factory):
    with servers.oxigraph(tmp_path_factory.mktemp("oxigraph")) as url:
        yield url


@pytest.fixture(scope="module")
def virtuoso(tmp_path_factory):
    with servers.virtuoso(tmp_path_factory.mktemp("virtuoso")) as url:
        yield url


@pytest.fixture(params=["embedded", "oxigraph", "virtuoso"])
def store(request, tmp_path):
    """Where there is no study yet."""
    if request.param == "embedded":
        return str(tmp_path / "store")
    return servers.emptied(request.getfixturevalue(request.param))


def build(study):
    people = pd.DataFrame({"participant": ["ana", AWKWARD], "timezone": ["Asia/Kolkata", "UTC"], "age": [30, 41.5]})
    study.ingest(people, format="participants")
    for seed, name in enumerate(people.participant):
        study.ingest(simulation.motion(START, LESSON, seed), participant=name)
        study.ingest(simulation.intervals(START, "activity", LESSON), format="annotations", participant=name)
    places = pd.DataFrame([("Home", *HOME, 80)], columns=["label", "latitude", "longitude", "radius_m"])
    study.ingest(places, simulation.track(START, [(HOME, 60)]), participant="ana")
    night = [("location", "Home", 30_000, 70_000), ("activity", "LyingDown", 31_000, 60_000)]
    study.ingest(intervals(*night, ("activity", "Eating", 61_000, 62_000), participant="ana"), format="contexts")
    study.ingest(pd.DataFrame({"time": [at(90_000)], "instrument": "phq4", "score": 3}), participant="ana")
    study.train("inertial-activity")
    study.evaluate("inertial-activity")
    study.infer()
    return study


@pytest.fixture(scope="module")
def reference():
    return build(Study())


@pytest.fixture(scope="module")
def backup(reference, tmp_path_factory):
    reference.backup(folder := tmp_path_factory.mktemp("backup"))
    return folder


def answer(study, query):
    """Rows in any order, since ties may fall either way."""
    found = study.graph.run(results.sparql_of(query, {}), all_graphs=True)
    return bool(found) if isinstance(found, ox.QueryBoolean) else Counter(tuple(map(str, row)) for row in found)


def test_the_pipeline_gives_the_same_results(store, reference):
    with build(Study(store)) as study:
        for name in ("contexts", "decisions", "scores", "confusion"):
            pd.testing.assert_frame_equal(study.query(name), reference.query(name))
        assert study.ingest(simulation.motion(START, LESSON, 0), participant="ana") == study.infer() == {}

        assert "Kitchen" in study.add_ontology("rooms").added
        study.ingest(pd.DataFrame({"participant": ["ana"], "timezone": "Asia/Tokyo"}), format="participants")
        study.infer()
    with Study(store, create=False) as study:
        assert study.validate().empty and "Kitchen" in set(study.query("labels").label)
        starts = study.query("contexts", local_times=True).groupby("participant").start.min()
        assert starts.to_dict() == {"ana": "2024-05-06T18:00:00+09:00", AWKWARD: "2024-05-06T09:00:00Z"}


def test_a_restored_study_is_the_same_graph_with_the_same_answers(store, reference, backup, tmp_path):
    with Study.restore(backup, store) as study:
        assert snapshot(study) == snapshot(reference)
        assert [name for name in queries.catalogue() if answer(study, name) != answer(reference, name)] == []
        study.backup(tmp_path / "again")
    with pytest.raises(SitugraphError, match="nothing is overwritten"):
        Study.restore(backup, store)
    with Study.restore(tmp_path / "again", tmp_path / "copy") as copy:
        assert snapshot(copy) == snapshot(reference)


def test_a_refused_file_and_a_second_import_change_nothing(store, study, tmp_path):
    study.ingest(intervals(("activity", "Sitting", 0, 9), participant=AWKWARD), format="annotations")
    study.export(tmp_path / "study.nq")
    good = [("activity", "Sitting", second, second + 1) for second in range(200)]

    with Study(store) as other:
        assert other.ingest(tmp_path / "study.nq") and other.ingest(tmp_path / "study.nq") == {}
        with pytest.raises(SitugraphError, match="row 202: the end is not after the start"):
            other.ingest(intervals(*good, ("activity", "Walking", 20, 10)), format="contexts")
        assert snapshot(other) == snapshot(study)


def test_a_change_is_whole_even_past_a_servers_limit_on_rows(store):
    def values(offset):
        literals = [
            ox.Literal(at(second).tz_convert(offset).isoformat(), datatype=term("xsd:dateTime"))
            for second in range(1300)
        ]
        literals += [ox.Literal(float(one)) for one in ("nan", "1e-30", "0.1")] + [ox.Literal(offset * 5000)]
        return {ox.Quad(term(f"<urn:test:{n}>"), term("rdf:value"), one) for n, one in enumerate(literals)}

    def stored():
        return {str(quad) for quad in graph.store.quads_for_pattern(None, term("rdf:value"), None)}

    with Study(store) as study:
        graph, old, new = study.graph, values("Asia/Kolkata"), values("Asia/Tokyo")
        graph.write(set(), old)
        graph.write(old - new, new - old)
        (expected := ox.Store()).extend(new)
        assert stored() == set(map(str, expected))
        graph.write(new, set())
        assert stored() == set()


def test_forget_leaves_the_same_graph(store, backup, tmp_path, caplog):
    with Study.restore(backup, store) as study, Study.restore(backup, tmp_path / "local") as local:
        assert study.forget("ana") == local.forget("ana")

        assert snapshot(study) == snapshot(local)
        assert not any("participant/ana" in str(quad) for quad in snapshot(study))
    assert ("up to its operator" in caplog.text) == store.startswith("http")


def test_a_missing_study_and_a_newer_format_are_refused(store):
    with pytest.raises(SitugraphError, match="There is no st"):
        Study(store, create=False)
    with Study(store) as study:
        (old,) = study.graph.facts(STORE, "sg:formatVersion")
        new = ox.Quad(old.subject, old.predicate, ox.Literal(99), old.graph_name)
        study.graph.store.extend([new])
        if folder := study.graph.folder:
            (folder / "situgraph.json").write_text('{"format": 99}')

    with pytest.raises(SitugraphError, match=r"format 99.*Upgrade"):
        Study(store)


QUERIES = [
    "SELECT (COUNT(*) AS ?n) { ?window a sg:MotionWindow }",
    "SELECT ?s ?p ?o { ?s ?p ?o ; a owl:Class FILTER(?p != rdfs:comment) }",
    "SELECT ?name ?age { ?p a sg:User ; rdfs:label ?name OPTIONAL { ?p attribute:age ?age FILTER(?age > 35) } }",
    "SELECT ?name (?age > 35 AS ?older) { [] rdfs:label ?name ; attribute:age ?age }",
    "SELECT ?p { ?p a sg:User MINUS { [] a sg:Place ; sg:participant ?p } }",
    "SELECT ?p (EXISTS { ?x sg:participant ?p ; sg:label/rdfs:label 'Home' } AS ?housed) { ?p a sg:User }",
    "SELECT ?p { ?p a sg:User FILTER NOT EXISTS { ?x sg:participant ?p FILTER EXISTS { ?x a sg:Place } } }",
    # The optional part binds a variable that only the outer pattern has, so it may not be narrowed by that.
    "SELECT * { ?p rdfs:label 'ana' { ?a a sg:Annotation OPTIONAL { ?a sg:participant ?p } } BIND(1 AS ?one) }",
    "SELECT * { ?p rdfs:label 'ana' { SELECT ?p { ?p a sg:User ; attribute:age ?age } ORDER BY DESC(?age) LIMIT 1 } }",
    "SELECT * { ?p rdfs:label 'ana' { SELECT (COUNT(*) AS ?n) { ?p a sg:User } } }",
    "SELECT DISTINCT ?above { [] a sg:Place ; sg:label/rdfs:subClassOf* ?above FILTER(isIRI(?above)) }",
    "SELECT ?x { VALUES ?name { 'ana' UNDEF } ?p a sg:User ; rdfs:label ?name ; (^sg:dayOf|^sg:about)? ?x }",
    "SELECT ?name { VALUES ?p { } ?p rdfs:label ?name }",
    "SELECT (sg:hoursBetween(?a, ?b) AS ?h) { [] a sg:Annotation ; sg:hasStartTime ?a ; sg:hasEndTime ?b }",
    "CONSTRUCT WHERE { ?p a sg:User ; sg:timeZone ?zone }",
    "DESCRIBE ?place { ?place a sg:Place }",
    "ASK { [] a sg:Place }",
    "ASK { [] a sg:Place ; sg:radius 81 }",
]


def test_users_queries_have_the_same_answers(store, reference, backup):
    with Study.restore(backup, store) as study:
        assert [query for query in QUERIES if answer(study, query) != answer(reference, query)] == []
        for query in ("SELECT * { SERVICE <urn:x> { ?s ?p ?o } }", "CLEAR ALL", "SELECT (<urn:f>(1) AS ?x) {}"):
            with pytest.raises(SitugraphError):
                study.query(query)


@pytest.fixture
def proxy(oxigraph, backup, monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_WAIT_S", 0)
    Study.restore(backup, servers.emptied(oxigraph))
    with servers.go_between(oxigraph) as between:
        yield between


def changing(change):
    """An answer of the go-between, in which the rows of each result are changed."""

    def answer(request, forward):
        status, body, headers = forward()
        if b'"bindings"' in body:
            result = json.loads(body)
            result["results"]["bindings"] = change(result["results"]["bindings"], request)
            body = json.dumps(result).encode()
        return status, body, headers

    return answer


def test_a_server_that_cuts_its_results_still_gives_whole_answers(proxy, reference):
    study = Study(proxy.url)
    proxy.answer = changing(lambda rows, _: rows[:7])

    for query in ("decisions", "contexts", "SELECT * { ?window sg:acceleration ?samples }"):
        assert answer(study, query) == answer(reference, query) and answer(reference, query).total() > 7


FALSE_REPLIES = {
    "the same page again": changing(lambda rows, request: rows[:1] * 3 if b"OFFSET" in request.body else rows[:3]),
    "no later pages": changing(lambda rows, request: [] if b"OFFSET" in request.body else rows[:3]),
    "no rows": changing(lambda rows, _: []),
    "an error after half": lambda _, forward: (200, forward()[1][:-9] + b"Query timed out", {}),
    "an error as JSON": lambda *_: (200, b'{"error": "out of memory"}', {}),
    "a page for people": lambda *_: (200, b"<html>Please log in</html>", {}),
    "a partial answer": lambda _, forward: (200, forward()[1], {"X-SQL-State": "S1TAT"}),
    "a broken connection": lambda _, forward: (200, forward()[1], {"Content-Length": 10**6}),
}


@pytest.mark.parametrize("case", FALSE_REPLIES)
def test_a_false_reply_is_an_error_and_never_an_answer(proxy, case):
    study = Study(proxy.url)
    proxy.answer = FALSE_REPLIES[case]

    with pytest.raises(SitugraphError, match=proxy.url):
        study.query("decisions")


ROWS = intervals(*[("activity", "Sitting", second, second + 1) for second in range(150)], participant="new")


@pytest.mark.parametrize("lost", [0, 1])
def test_a_chunk_that_fails_inside_a_200_is_noticed_and_leaves_nothing(proxy, oxigraph, lost):
    study, graphs = Study(proxy.url), set(servers.graphs(oxigraph))
    before = snapshot(study)

    def losing(request, forward):
        updates = [one for one in proxy.requests if one.is_update]
        return (200, b"Error: the disk is full", {}) if updates[lost:] == [request] else forward()

    proxy.answer = losing
    with pytest.raises(SitugraphError, match="has not kept"):
        study.ingest(ROWS, format="annotations")

    assert snapshot(study) == before and set(servers.graphs(oxigraph)) == graphs


def test_a_change_that_the_server_does_by_half_is_finished_by_the_next_command(proxy, oxigraph):
    study, graphs = Study(proxy.url), set(servers.graphs(oxigraph))
    steps = iter([True])

    def halving(request, forward):
        moves = request.is_update and b"WHERE" in request.body
        return forward() if not moves or (b"LIMIT" in request.body and next(steps, False)) else (200, b"Error", {})

    proxy.answer = halving
    with pytest.raises(SitugraphError, match="has not carried out"):
        study.ingest(ROWS, format="annotations")

    study = Study(oxigraph)
    assert len(study.query("annotations", participant="new")) == len(ROWS) and study.validate().empty
    assert set(servers.graphs(oxigraph)) == graphs


def test_lost_replies_are_retried_a_few_times_without_harm(proxy):
    study = Study(proxy.url)
    proxy.answer = lambda _, forward: (forward(), (503, b"", {}))[len(proxy.requests) % 2]
    study.ingest(ROWS[:3], format="annotations")
    assert count(study, "?annotation a sg:Annotation ; sg:participant/rdfs:label 'new'") == 3

    proxy.answer, proxy.requests = lambda *_: (503, b"", {}), []
    with pytest.raises(SitugraphError, match=r"503.*tried 4 times"):
        study.query("participants")
    assert len(proxy.requests) == 4


def test_a_silent_server_is_given_up(proxy, monkeypatch):
    monkeypatch.setenv("SITUGRAPH_STORE_TIMEOUT", "1")
    monkeypatch.setattr(endpoint, "ATTEMPTS", 1)
    proxy.answer = lambda _, forward: (time.sleep(2), forward())[1]

    with pytest.raises(SitugraphError, match="timed out"):
        Study(proxy.url)


def test_a_password_goes_only_to_the_server_that_asks_and_into_no_message(proxy, cli, monkeypatch, listener):
    right, refusal = "Basic " + b64encode(b"ana:p@ss").decode(), (401, b"", {"WWW-Authenticate": 'Basic realm="x"'})
    proxy.answer = lambda request, forward: forward() if request.headers["Authorization"] == right else refusal

    assert "refuses anonymous users" in cli("query", "participants", "--store", proxy.url).stderr
    wrong = cli("query", "participants", "--store", proxy.url.replace("//", "//ana:hunter2@"))
    assert "refuses the user ana" in wrong.stderr and "hunter2" not in wrong.output
    monkeypatch.setenv("SITUGRAPH_STORE_USER", "ana")
    monkeypatch.setenv("SITUGRAPH_STORE_PASSWORD", "p@ss")
    assert "Asia/Kolkata" in cli("query", "participants", "--store", proxy.url).stdout

    study = Study(proxy.url)
    proxy.answer = lambda *_: (302, b"", {"Location": listener.url})
    with pytest.raises(SitugraphError, match="302"):
        study.query("participants")
    assert listener.requests == []


def test_forget_also_drops_what_a_broken_write_has_left(proxy, oxigraph):
    study, graphs = Study(proxy.url), set(servers.graphs(oxigraph))
    proxy.answer = lambda _, forward: (503, b"", {}) if sum(one.is_update for one in proxy.requests) > 1 else forward()
    with pytest.raises(SitugraphError, match="503"):
        study.ingest(ROWS.assign(participant="ana"), format="annotations")
    assert set(servers.graphs(oxigraph)) > graphs

    Study(oxigraph).forget("ana")

    assert set(servers.graphs(oxigraph)) == graphs
