import json

import pytest
from support import at, intervals, snapshot

from situgraph import SitugraphError, queries

AWKWARD = '=O\'Neil "x" <b>} ; 研究 \\u0041'


@pytest.mark.parametrize(
    "template",
    [
        "SELECT * {{ SERVICE <{url}> {{ ?s ?p ?o }} }}",
        "select * {{ sErViCe silent <{url}> {{ ?s ?p ?o }} }}",
        "PREFIX m: <{url}> SELECT * {{ servicem:s {{ ?s ?p ?o }} }}",
        "SELECT * {{ # note\rSERVICE <{url}> {{ ?s ?p ?o }}\n}}",
        "SELECT * {{ \\u0053ERVICE <{url}> {{ ?s ?p ?o }} }}",
        "ASK {{ FILTER EXISTS {{ BIND(<{url}> AS ?u) SERVICE ?u {{ ?s ?p ?o }} }} }}",
        "LOAD <{url}>",
        "INSERT DATA {{ <{url}> a <{url}> }}",
    ],
)
def test_a_query_neither_reaches_the_network_nor_writes(study, listener, template):
    before = snapshot(study)

    with pytest.raises(SitugraphError):
        study.query(template.format(url=listener.url))
    assert listener.requests == []
    assert snapshot(study) == before


def test_from_names_a_stored_graph_and_fetches_nothing(study, listener):
    study.query(f"SELECT * FROM <{listener.url}> {{ ?s a <urn:nothing> }}")

    assert listener.requests == []


def test_the_word_service_is_allowed_where_it_is_no_keyword(study):
    result = study.query('SELECT ?service { BIND("Customer service" AS ?service) } # SERVICE')

    assert result.service.tolist() == ["Customer service"]


def test_results_come_as_frames_truth_values_and_graphs(study):
    study.ingest(intervals(("activity", "Sitting", 0, 9)), format="annotations")

    row = study.query("SELECT ?t (2 AS ?n) (0.5 AS ?x) (true AS ?b) ?unbound { ?a sg:hasEndTime ?t }").iloc[0]
    assert row[:4].tolist() == [at(9), 2, 0.5, True]
    assert study.query("ASK { ?a a sg:Annotation . sg:Sitting rdfs:subClassOf sg:Activity }") is True
    assert len(study.query("CONSTRUCT WHERE { ?a a sg:Annotation }")) == 1


@pytest.mark.parametrize("name", queries.catalogue())
def test_a_named_query_runs_as_a_file_too(study, name):
    assert list(study.query(queries.FOLDER / f"{name}.rq")) == list(study.query(name))


def test_an_awkward_name_stays_text_everywhere(cli):
    intervals(("activity", "Sitting", 0, 9), participant=AWKWARD).to_csv("annotations.csv", index=False)
    cli("ingest", "annotations.csv")

    found = json.loads(cli("query", "annotations", "--participant", AWKWARD, "--format", "json").stdout)

    assert [row["participant"] for row in found] == [AWKWARD]
    assert cli("query", "annotations", "--format", "csv").stdout.splitlines()[1].startswith("\"'=O'Neil")
