from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
import rdflib
from support import intervals

from situgraph import Study


def test_the_demo_says_that_it_is_simulated_and_leaves_nothing_behind(cli):
    result = cli("demo")

    assert result.exit_code == 0
    assert "simulated" in result.stdout.splitlines()[0]
    assert all(label in result.stdout for label in ("Sleeping", "Exercising", "OfficeWork", "HavingMeal"))
    assert list(Path().iterdir()) == []


def test_the_demo_keeps_out_of_a_real_study(cli):
    intervals(("activity", "Sitting", 0, 9)).to_csv("annotations.csv", index=False)
    cli("ingest", "annotations.csv")

    result = cli("demo", "--store", "store")

    assert (result.exit_code, "new folder" in result.stderr) == (1, True)


def test_from_a_table_to_contexts_and_rdf(cli):
    intervals(("activity", "Sitting", 0, 60), ("location", "Office", 0, 60)).to_csv("contexts.csv", index=False)
    assert cli("ingest", "contexts.csv", "--timezone", "Europe/Berlin").exit_code == 0
    assert "Nothing new" in cli("ingest", "contexts.csv").stdout
    cli("infer")

    assert cli("query", "contexts", "--category", "high-level", "--format", "csv").stdout == (
        "participant,category,label,start,end\n"
        "p01,high-level,OfficeWork,2024-05-06T11:00:00+02:00,2024-05-06T11:01:00+02:00\n"
    )
    assert cli("validate").exit_code == 0
    exported = rdflib.Graph().parse(data=cli("export", "--format", "turtle").stdout)
    assert exported.query("ASK { ?context a sg:OfficeWork }").askAnswer


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["query", "contexts", "--store", "nowhere"], "no store at nowhere"),
        (["query", "contxts"], "The named queries are"),
        (["query", "SELECT { "], "not valid SPARQL"),
        (["ingest", "missing.csv"], "does not exist"),
        (["train", "inertial"], "inertial-activity"),
        (["train", "inertial-activity", "--dataset", "typo"], "no data set 'typo'"),
        (["train", "gps-location"], "places"),
        (["export", "-o", "no/such/folder.nq"], "cannot be written"),
    ],
)
def test_a_mistake_gets_a_message_and_a_failing_exit(cli, command, message):
    Study("store").close()

    result = cli(*command)

    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize("model", ["paper", "default"])
def test_hapt_users_unseen_in_training_are_right_85_percent_of_the_time(cli, real, model):
    files = sorted(real("uci-hapt").rglob("acc_*.txt"))
    track = real("gps-samples") / "gpx" / "around-visnjan-with-car.gpx"
    cli("ingest", *files[:17], "--dataset", "train")
    cli("ingest", *files[17:], "--dataset", "test", "--start", "2020-12-18T06:15:00Z")
    cli("ingest", track, "--participant", "hapt-25")
    Path("places.csv").write_text("participant,label,latitude,longitude,radius_m\nhapt-25,Home,45.2735,13.7142,2000\n")
    cli("ingest", "places.csv")
    cli("train", "inertial-activity", "--dataset", "train", "--model", model)
    cli("infer")

    truth, contexts = (
        pd.read_csv(
            StringIO(cli("query", name, "--format", "csv").stdout), parse_dates=["start", "end"], date_format="ISO8601"
        )
        for name in ("annotations", "contexts")
    )
    truth = truth[(truth.participant >= "hapt-18") & ~truth.label.str.contains("To")]
    pairs = truth.merge(contexts, on=["participant", "category", "label"])
    overlap = pairs[["end_x", "end_y"]].min(axis=1) - pairs[["start_x", "start_y"]].max(axis=1)
    right = overlap[overlap > pd.Timedelta(0)].sum() / (truth.end - truth.start).sum()
    print(f"{model}: {right:.3f} of labelled time is right")
    assert truth.participant.nunique() == 8
    assert right >= 0.85
    assert {"Sleeping", "HouseWork"} <= set(contexts.label[contexts.participant == "hapt-25"])
