import shutil

import pandas as pd
import pytest
from support import intervals, teach

from situgraph import Study
from situgraph.kg.ontology import ACTIVITY, UNKNOWN, Ontology
from situgraph.kg.terms import sg
from situgraph.reporting.diary import Diary

AWKWARD = '<img src=x onerror="document.title=1">$\\x$ 研究'


@pytest.fixture(scope="module")
def filled():
    with Study() as study:
        teach(study)
        study.evaluate("inertial-activity", dataset="lesson", model="paper")
        study.ingest(intervals(("activity", "Sitting", 0, 7200), participant=AWKWARD), format="contexts")
        night = {"start": ["2024-03-30T23:00+01:00"], "end": ["2024-03-31T06:00+02:00"]}
        night |= {"participant": "ana", "category": "activity", "label": "LyingDown"}
        study.ingest(pd.DataFrame(night), format="contexts", timezone="Europe/Berlin")
        study.infer()
        yield study


def test_the_raster_follows_the_clock_and_coverage_the_time_that_passed(filled):
    diary = Diary.read(Ontology(filled.graph), "ana", "Europe/Berlin")
    lying = sg("LyingDown")

    assert diary.observed_hours.tolist() == [1, 5]
    assert diary.raster(ACTIVITY)[1, ::12][:7].tolist() == [lying, lying, UNKNOWN, lying, lying, lying, UNKNOWN]


def test_a_store_with_nothing_to_show_says_so(study):
    assert "This store is empty" in study.report()
    study.ingest(intervals(("activity", "Sitting", 0, 9)), format="contexts")
    assert "None has contexts yet" in study.report()


def test_the_command_writes_a_private_file(cli, tmp_path):
    Study(tmp_path / "store").close()

    assert cli("report").exit_code == 0
    assert (tmp_path / "report.html").stat().st_mode & 0o077 == 0
    assert "cannot be written" in cli("report", "-o", "missing/report.html").output


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_it_all_without_a_request(filled, tmp_path):
    api = pytest.importorskip("playwright.sync_api")
    filled.report(path := tmp_path / "report.html")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())

        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.locator("h2").all_inner_texts()[:4] == ["Coverage", "Around the clock", "Time budgets", "Scores"]
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) >= 4 and min(widths) > 500
        assert AWKWARD in page.locator("td").all_inner_texts()
        assert "macro-f1" in page.inner_text("body")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
