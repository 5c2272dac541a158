import numpy as np
import pandas as pd
import pytest
from support import START, at, count, intervals, timeline

from situgraph import SitugraphError, Study
from situgraph.recognizers import registry, router


def wristband(minutes=20, stressed=(10, 15), seed=0, level=1.0, pulse=65):
    """A simulated wearer at 4 Hz, whose skin responds and whose heart speeds up during the stressed minutes."""
    random, seconds = np.random.default_rng(seed), np.arange(minutes * 240) / 4
    stress = (seconds >= 60 * stressed[0]) & (seconds < 60 * stressed[1])
    eda = level * (1 + stress * (0.8 + 0.2 * np.sin(seconds / 2)) + 0.002 * random.normal(size=len(seconds)))
    hr = pulse + 18 * stress + np.sin(seconds / 7)
    return pd.DataFrame({"time": START + pd.to_timedelta(seconds, unit="s"), "eda": eda, "hr": hr, "temp": 33.0})


def share_stressed(study, first_minute, last_minute):
    made = study.query("decisions", participant="p01")
    return (made.label[made.start.between(at(60 * first_minute), at(60 * last_minute - 1))] == "Stress").mean()


@pytest.fixture(scope="module")
def extended():
    with Study() as study:
        study.add_ontology("stress")
        return list(study.graph.store)


@pytest.fixture
def fresh(extended):
    def opened():
        study = Study()
        study.graph.store.clear()
        study.graph.store.extend(extended)
        return study

    return opened


def decisions(study, participant="p01"):
    """Without the reasoner, which would take most of the time."""
    span = int(START.timestamp()) * 10**6, int(at(7200).timestamp()) * 10**6
    return router.decide(registry.named("physiological-emotion", study.graph), participant, span)


def test_the_shipped_model_waits_for_the_extension_and_then_finds_stress(study, caplog):
    study.ingest(wristband(), participant="p01")
    study.ingest(intervals(("activity", "Sitting", 0, 1200), ("location", "Office", 0, 1200)), format="contexts")
    study.infer()
    assert "ontology add stress" in caplog.text
    assert timeline(study, "emotion") == []

    study.add_ontology("stress")
    study.infer()

    assert share_stressed(study, 3, 10) < 0.2
    assert share_stressed(study, 10, 15) == 1
    assert {label for label, *_ in timeline(study, "high-level")} == {"OfficeWork", "StressfulWork"}
    assert study.validate().empty


@pytest.mark.parametrize("columns", [["eda", "hr", "temp"], ["eda"], ["hr"]])
def test_stress_is_relative_to_the_wearer_whichever_sensors_there_are(fresh, columns):
    study = fresh()
    study.ingest(wristband(level=12, pulse=95)[["time", *columns]], participant="p01")

    stress = decisions(study).label.str.contains("Stress")

    assert stress[6:20].mean() < 0.3
    assert stress[20:30].all()


def test_a_decision_uses_nothing_that_comes_after_it(fresh):
    whole, early = fresh(), fresh()
    whole.ingest(wristband(), participant="p01")
    early.ingest(wristband()[: 12 * 240], participant="p01")

    assert decisions(early).confidence.tolist() == pytest.approx(decisions(whole).confidence[:24].tolist())


def test_late_data_revise_the_hour_that_follows_them(fresh):
    together, late = fresh(), fresh()
    together.ingest(wristband(), participant="p01")
    together.infer()
    for part in (wristband()[2450:], wristband()[:2450]):
        late.ingest(part, participant="p01")
        late.infer()

    assert late.query("decisions").equals(together.query("decisions"))
    assert timeline(late, "emotion") == timeline(together, "emotion")


def test_a_band_off_the_skin_gets_no_emotion(fresh):
    study = fresh()
    study.ingest(wristband(level=0), participant="p01")

    assert decisions(study).label.str.contains("Unknown").all()


def test_an_e4_export_gives_the_windows_of_the_same_plain_table(study, write):
    table, start = wristband(2), int(START.timestamp())
    for name, column, step in (("EDA", "eda", 1), ("TEMP", "temp", 1), ("HR", "hr", 4)):
        folder = write(f"e4/{name}.csv", "".join(f"{x}\n" for x in (start, 4 / step, *table[column][::step]))).parent
    write("e4/IBI.csv", f"{start}, IBI\n10.5,0.75\n11.25,0.75\n")
    write("e4/ACC.csv", f"{start},{start},{start}\n32,32,32\n0,0,64\n")
    write("e4/tags.csv", "")
    beats = pd.DataFrame({"time": [at(10.5), at(11.25)], "ibi (ms)": 750})

    study.ingest(folder, participant="e4", timezone="Asia/Tokyo")
    study.ingest(table.assign(hr=table.hr[::4]), beats, participant="table")

    stored = study.query("SELECT ?who ?p ?o { ?w a sg:PhysiologyWindow ; sg:participant/rdfs:label ?who ; ?p ?o }")
    e4, plain = (set(own.o[own.p.str.contains("skin|heart|beat|Time")]) for _, own in stored.groupby("who"))
    assert count(study, "?w sg:beatIntervals ?b") == 2
    assert e4 == plain


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [("ibi", 800, r"ibi \(ms\)"), ("temp", 91.4, "typically 91.4"), ("hr (Hz)", 1, "bpm")],
)
def test_another_unit_is_refused(study, column, value, message):
    with pytest.raises(SitugraphError, match=message):
        study.ingest(wristband(1)[["time", "eda"]].assign(**{column: value}), participant="p01")


def test_the_labels_of_a_data_set_need_the_extension(study, real):
    with pytest.raises(SitugraphError, match="ontology add stress"):
        study.ingest(real("stress-predict") / "Raw_data" / "S02")


def test_stress_in_people_and_a_data_set_that_were_not_trained_on(fresh, real):
    study, names = fresh(), ["stress-predict", "physionet-wearable-stress"]
    study.ingest(*map(real, names))

    across = study.evaluate("physiological-emotion", dataset=names, split="leave-one-dataset-out")

    found = across.folds[across.folds.measure == "balanced-accuracy"].set_index("fold").value
    assert found[names[0]] > 0.64
    assert found[names[1]] > 0.77
