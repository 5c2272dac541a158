import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
import rdflib
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from serving import http, label, until
from SPARQLWrapper import CSV, JSON, JSONLD, POST, POSTDIRECTLY, RDFXML, TURTLE, XML, SPARQLWrapper
from support import intervals
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from situgraph import Study
from situgraph.kg.terms import SG

NAME = '=<img src=x onerror="document.title=1">é'
WORK = "SELECT ?name { ?context a sg:OfficeWork ; sg:isContextOf/rdfs:label ?name }"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    rows = ("activity", "Sitting", 0, 1800), ("activity", "Walking", 1800, 2400), ("location", "Office", 0, 2400)
    with Study(tmp_path_factory.mktemp("served") / "store") as study:
        study.ingest(intervals(*rows, participant=NAME), format="contexts")
        with study.serve(query_timeout_s=3, query_bytes=100_000) as running:
            running.drain()
            yield running


def sparql(service, query, **headers):
    return http(service, "/sparql", query.encode(), Content_Type="application/sparql-query", **headers)


def test_sparqlwrapper_and_rdflib_are_answered_in_the_formats_they_ask_for(service):
    def asked(query, format, method="GET", directly=False):
        client = SPARQLWrapper(f"{service.url}/sparql", returnFormat=format)
        client.addCustomHttpHeader("Authorization", f"Bearer {service.token}")
        client.setMethod(method)
        if directly:
            client.setRequestMethod(POSTDIRECTLY)
        client.setQuery(query)
        return client.queryAndConvert()

    assert asked(WORK, JSON)["results"]["bindings"][0]["name"]["value"] == NAME
    assert asked(WORK, XML, POST).getElementsByTagName("literal")[0].firstChild.data == NAME
    assert asked("SELECT (1 AS ?one) {}", CSV, POST, directly=True).split() == [b"one", b"1"]
    assert asked("ASK { ?context a sg:Sleeping }", JSON)["boolean"] is False
    construct = "CONSTRUCT WHERE { ?context a sg:OfficeWork }"
    assert len(asked(construct, RDFXML)) == len(asked(construct, JSONLD)) == 1
    assert len(rdflib.Graph().parse(data=asked(construct, TURTLE))) == 1
    store = SPARQLStore(f"{service.url}/sparql", headers={"Authorization": f"Bearer {service.token}"})
    assert len(list(rdflib.Graph(store).subjects(rdflib.RDF.type, rdflib.URIRef(f"{SG}OfficeWork")))) == 1
    assert sparql(service, WORK, Accept="text/csv;q=0.5, text/tab-separated-values")[1].startswith("?name")
    assert sparql(service, WORK, Accept="image/png")[0] == 406
    elsewhere = urlencode({"query": WORK, "default-graph-uri": "urn:example:empty"})
    assert json.loads(http(service, f"/sparql?{elsewhere}")[1])["results"]["bindings"] == []


def test_updates_the_network_and_large_answers_are_refused(service, listener):
    form = {"Content_Type": "application/x-www-form-urlencoded"}

    assert http(service, "/sparql", "update=CLEAR+ALL", **form)[0] == 403
    assert sparql(service, "CLEAR ALL")[0] == 400
    assert sparql(service, f"ASK {{ SERVICE <{listener.url}> {{ ?s ?p ?o }} }}")[0] == 400
    assert sparql(service, "SELECT * { ?s ?p ?o }")[0] == 413
    assert sparql(service, "#" * 1_000_001)[0] == 413
    assert listener.requests == [] and sparql(service, WORK)[0] == 200


def test_a_runaway_query_is_killed_while_packets_are_stored(service):
    with ThreadPoolExecutor(1) as pool:
        runaway = pool.submit(sparql, service, "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }")
        until(lambda: any(one.process for one in service.endpoint._all))
        processes = [one.process for one in service.endpoint._all if one.process]
        service.send(label("activity", "Sitting", 0, "sender"))
        assert runaway.result()[0] == 504

    assert any(one.returncode is not None for one in processes)
    assert json.loads(sparql(service, 'ASK { ?person rdfs:label "sender" }')[1])["boolean"]


def test_every_route_with_data_needs_the_token_and_our_own_host_and_origin(service):
    paths = json.loads(http(service, "/openapi.json", token=None)[1])["paths"]
    assert {"/sparql", "/packets", "/events", "/export"} <= paths.keys()
    for path, methods in paths.items():
        body = None if "get" in methods else "[]"
        assert [http(service, path, body, token=one)[0] for one in (None, "wrong")] == [401, 401]
        assert (http(service, path, body, token=service.sending_token)[0] == 403) != (
            path in ("/packets", "/labels", "/sensor-logger")
        )
    assert http(service, "/status", Host="rebound.example")[0] == 403
    assert http(service, "/status", Origin="https://other.example")[0] == 403
    assert http(service, "/status", Origin=service.url)[0] == 200
    for query, origin in (("", None), (f"?token={service.token}", "https://other.example")):
        with pytest.raises(InvalidStatus), connect(f"ws{service.url[4:]}/stream{query}", origin=origin, proxy=None):
            pass
    assert service.url.startswith("http://127.0.0.1:")


def test_the_page_shows_explains_queries_and_downloads(service):
    if not (chromium := shutil.which("chromium")):
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("needs Chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        page = playwright.chromium.launch(executable_path=chromium, chromium_sandbox=not as_root).new_page()
        requests, errors = [], []
        page.on("request", lambda one: requests.append(one.url))
        page.on("pageerror", errors.append)
        page.goto(service.url)
        expect(page.locator("#login")).to_be_visible()
        page.goto(f"{service.url}/#{service.token}")

        page.select_option("#participant", NAME)
        page.get_by_role("button", name="OfficeWork").click()
        expect(page.locator("#explanation")).to_contain_text("the location is Office")
        service.send([label("activity", "Eating", 2400, NAME), label("location", "Restaurant", 2400, NAME)])
        expect(page.get_by_role("button", name="HavingMeal")).to_be_visible()
        expect(page.locator("#feed")).to_contain_text("HavingMeal starts")

        page.get_by_role("button", name="SPARQL").click()
        page.select_option("#named", "participants")
        page.click("#run")
        expect(page.locator("#answer")).to_contain_text(NAME)
        with page.expect_download() as saved:
            page.click("#save")
        assert "\n\"'=<img" in saved.value.path().read_text()
        page.fill("#query", "SELECT")
        page.click("#run")
        expect(page.locator("#problem")).to_contain_text("not valid SPARQL")

        page.get_by_role("button", name="Definitions").click()
        expect(page.locator("#definitions")).to_contain_text("the activity is LyingDown, and the location is Home")
        page.get_by_role("button", name="Downloads").click()
        with page.expect_download() as saved:
            page.click("#export")
        with Study() as copy:
            copy.ingest(saved.value.path(), format="nquads")
            assert copy.query(WORK).name.tolist() == [NAME]

        assert page.title() == "situgraph" and errors == [] and service.token not in page.url
        assert all(url.startswith((service.url, "blob:", "data:")) for url in requests)
