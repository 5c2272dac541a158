"""The benchmark through a store: samples, tasks, scores, resuming, and the table."""

import io
import json
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from support import count

from situgraph import SitugraphError, Study, simulation
from situgraph.longitudinal import cells, samples, scoring, tasks
from situgraph.longitudinal.simulation import Simulation
from situgraph.longitudinal.table import Benchmark
from situgraph.recognizers.behaviour import registry
from situgraph.recognizers.behaviour.base import Method
from situgraph.reporting.sections.benchmark import sections

AWKWARD = "=a|b_<i>\\end{x} $1$ & 50%"


@dataclass
class Echo(Method):
    """Answers with the last day's first feature, so that a test can dictate each answer."""

    name = "echo"
    flipped: bool = False

    def features(self, windows):
        return windows.raw()[:, -1, 0]

    def fit(self, train, labels, seed):
        pass

    def predict(self, test):
        return np.abs(self.flipped - test.features)


def fill(study, people):
    """Each person is a name, a year, their weekly answers, and what `Echo` says of each. A year is a data set."""
    for year in sorted({one[1] for one in people}):
        rows = pd.DataFrame(
            [
                (name, str(np.datetime64(f"{year}-05-01") + 7 * week), int(answer), int(said))
                for name, own, answers, echoes in people
                for week, (answer, said) in enumerate(zip(answers, echoes, strict=True))
                if own == year
            ],
            columns=["participant", "date", "score", "said"],
        )
        whose = {"dataset": f"y{year}", "timezone": "Pacific/Auckland"}
        study.ingest(rows.drop(columns="score"), format="daily", **whose)
        study.ingest(rows.rename(columns={"date": "time"}).assign(instrument="depressed"), format="surveys", **whose)


PEOPLE = [
    ("a", 2018, "111111", "111100"),
    ("b", 2018, "00", "00"),
    ("c", 2019, "110", "111"),
    ("d", 2019, "01", "11"),
    ("e", 2021, "10", "10"),
    ("f", 2021, "01", "01"),
]


@pytest.fixture
def small(study):
    fill(study, PEOPLE)
    return study


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohorts")
    Simulation([(12, 36)] * 4).write(folder)
    with Study() as study:
        study.ingest(folder)
        yield study


def sides(study, task, **options):
    table = samples.load(study.graph, samples.target(study.graph, None, None), [], lambda _: []).table
    options = {"instrument": "dep_weekly", "k": 2, "seed": 0, "keep_returning": False} | options
    return {
        one.name: tuple(table.participant.iloc[rows].tolist() for rows in (one.train, one.test))
        for one in tasks.folds(study.graph, table, task, **options).sides
    }


def letters(study, task):
    return {name: tuple(map("".join, both)) for name, both in sides(study, task).items()}


def test_the_tasks_split_as_they_are_defined(small):
    assert letters(small, "past-future") == {"y2018": ("aaaab", "aab"), "y2019": ("ccd", "cd"), "y2021": ("ef", "ef")}
    assert letters(small, "leave-one-dataset-out")["y2019"] == ("aaaaaabbeeff", "cccdd")
    assert letters(small, "pre-post-covid") == {
        "pre to post": ("aaaaaabbcccdd", "eeff"),
        "post to pre": ("eeff", "aaaaaabbcccdd"),
    }
    assert letters(small, "leave-one-participant-out")["y2019 c"] == ("dd", "ccc")


def test_somebody_who_is_in_two_data_sets_never_trains_for_their_own_test(small, caplog):
    caplog.set_level("INFO")
    fill(small, [("b", 2021, "1", "1")])

    assert letters(small, "leave-one-dataset-out")["y2021"] == ("aaaaaacccdd", "beeff")
    assert letters(small, "pre-post-covid")["pre to post"] == ("aaaaaacccdd", "eeff")
    assert "pre-post-covid: 3 samples are in no fold" in caplog.text


def test_k_fold_tests_each_sample_once_within_its_cohort(simulated):
    folds = sides(simulated, "k-fold")

    assert sum(len(test) for _, test in folds.values()) == 144
    assert all(
        not set(train) & set(test) and len({pid[:5] for pid in train + test}) == 1 for train, test in folds.values()
    )


def test_returning_people_make_twelve_pairs_and_whoever_is_on_any_list_does_not_train_for_another_cohort(simulated):
    pairs = sides(simulated, "overlapping-users")
    honest, kept = (
        sides(simulated, "leave-one-dataset-out", keep_returning=keep)["simulated_1"] for keep in (False, True)
    )

    assert len(pairs) == 12
    assert [sorted(set(side)) for side in pairs["simulated_3 to simulated_1"]] == [
        [f"sim_3{number:03}" for number in range(9)],
        [f"sim_1{number:03}" for number in range(8)],
    ]
    listed = {f"sim_{cohort}{number:03}" for cohort in (2, 3, 4) for number in range(8)}
    assert set(kept[0]) - set(honest[0]) == listed | {"sim_3008"}  # Who is not on the list of the first cohort.
    assert kept[1] == honest[1]


def test_the_published_pairs_are_the_first_test_of_each_training(simulated):
    result = simulated.benchmark("saeb", "overlapping-users", seeds=1)

    folds = simulated.query("fold-scores", run=result.scores.run[0]).set_index("fold").value
    four = [f"simulated_{a} to simulated_{b}, seed 0" for a, b in ((1, 2), (2, 1), (3, 1), (4, 1))]
    assert result.cells().set_index("task").value.to_dict() == pytest.approx(
        {"overlapping-users": folds.mean(), "published pairs": folds[four].mean()}, abs=1e-5
    )


def test_scores_are_means_over_the_tests_and_are_found_by_the_named_queries(small):
    small.benchmark([Echo, "majority"], "leave-one-dataset-out", seeds=2)

    scores = small.query("scores").set_index(["model", "measure"]).value
    # 2018 has 4 of 6 and 2 of 2 right, 2019 has 3 of 3 and 0 of 2, and 2021 has all.
    assert scores["echo", "balanced-accuracy"] == pytest.approx((5 / 6 + 1 / 2 + 1) / 3)
    assert scores["echo", "f1"] == pytest.approx((0.8 + 0.75 + 1) / 3)
    assert scores["echo", "mcc"] == pytest.approx((8 / 192**0.5 + 0 + 1) / 3, abs=1e-6)
    assert (scores["majority", "balanced-accuracy"], scores["majority", "mcc"]) == (0.5, 0)
    run = small.query("scores").query("model == 'echo'").run.iloc[0]
    assert small.query("confusion", run=run).amount.sum() == 2 * 17
    assert "2018-05-29 0.0000 2018-06-05 0.0000" in small.query("benchmark-predictions", run=run).chances.tolist()
    assert small.validate().empty


def test_a_leaky_option_is_named_in_the_columns_which_keep_their_order(small):
    result = small.benchmark("majority", ["leave-one-dataset-out", "past-future"], seeds=1, keep_returning=True)

    assert list(result.table())[1:] == ["past-future (returning kept)", "leave-one-dataset-out (returning kept)"]


def test_the_majority_ranks_nobody_when_one_person_is_left_out(small):
    fill(small, [(f"p{number}", 2022, str(int(number < 2)), "0") for number in range(7)])

    result = small.benchmark("majority", "leave-one-participant-out", dataset="y2022", seeds=1)

    assert result.cells("roc-auc").value.tolist() == [0.5]


def test_forgetting_a_person_takes_their_days_answers_and_cells_and_the_rest_can_be_benchmarked_again(tmp_path):
    with Study(tmp_path / "store") as study:
        fill(study, [*PEOPLE, ("Zq7Xv9", 2018, "101", "110")])
        study.benchmark(Echo, ["pre-post-covid", "leave-one-participant-out"], seeds=1)
        study.benchmark(Echo, "past-future", dataset="y2019", seeds=1)
        assert study.validate().empty

        assert study.forget("Zq7Xv9")["evaluations"] == 2

        study.export(left := io.BytesIO())
        assert b"Zq7Xv9" not in left.getvalue()
        assert (count(study, "?day a sg:FeatureDay"), count(study, "?answer a sg:Response")) == (17, 17)
        assert set(study.query("scores").dataset) == {"y2019"}
        assert study.validate().empty
        assert study.benchmark(Echo, "pre-post-covid", seeds=1).settings.samples.iloc[0].startswith("y2018 8,")


def test_a_selection_by_date_or_kind_holds_only_those_days_of_features(small, tmp_path):
    small.export(tmp_path / "a.nq", participants="a", since="2018-05-08", until="2018-05-15", kinds=["features"])

    with Study() as other:
        other.ingest(tmp_path / "a.nq")
        assert other.daily_features().date.tolist() == ["2018-05-08", "2018-05-15"]
        assert other.query("responses").empty


def test_intervals_cover_chance_although_a_persons_samples_are_all_alike():
    rng, missed = np.random.default_rng(0), 0
    names = np.array([scoring._LABELS[False], scoring._LABELS[True]])
    for seed in range(100):
        actual, predicted = names[rng.integers(2, size=(2, 80))]
        counts = pd.DataFrame({"person": range(80), "actual": actual, "predicted": predicted, "amount": 12.0})
        found = scoring.resampled_measures(counts.assign(fold=counts.person % 2), {0: (0, 0), 1: (1, 0)}, seed)
        lower, upper = scoring.over_seeds("", found["balanced-accuracy"], seed).interval
        missed += not lower <= 0.5 <= upper

    # Resampling samples and not people would miss about 57 times.
    assert 1 <= missed <= 11


def test_seeds_that_disagree_widen_the_interval():
    assert scoring.over_seeds("", np.tile([0.5, 0.7], (2001, 1, 1)), 0).interval == (0.5, 0.7)


def test_an_interrupted_benchmark_resumes_and_only_changed_cells_are_computed_again(small, monkeypatch):
    computed, compute = [], cells.compute

    def noting(method, *rest):
        computed.append(method.name)
        if computed == ["majority", "echo"]:
            raise KeyboardInterrupt
        return compute(method, *rest)

    def run(echo=Echo):
        return small.benchmark(["majority", echo], "pre-post-covid", seeds=1).cells().value.tolist()

    monkeypatch.setattr(cells, "compute", noting)
    with pytest.raises(KeyboardInterrupt):
        run()
    first = run()

    assert (run(), computed) == (first, ["majority", "echo", "echo"])
    assert run(Echo(flipped=True))[1] == pytest.approx(1 - first[1])
    small.ingest(pd.DataFrame({"participant": ["b"], "date": ["2018-05-01"], "said": [1]}), format="daily")
    assert run()[1] < first[1]
    assert computed[3:] == ["echo", "majority", "echo"]
    assert count(small, "?run a mls:Run") == 2


def test_two_workers_give_the_same_scores_as_one(simulated):
    def scores(name, jobs):
        methods = [registry.resolve(one) for one in ("saeb", "xu-p")]
        for method in methods:
            method.name += name
        return simulated.benchmark(methods, "pre-post-covid", seeds=1, jobs=jobs).scores.value.tolist()

    assert scores(" here", 1) == scores(" apart", 2)


def test_a_response_without_data_is_left_out_and_any_instrument_can_be_the_target(small, caplog):
    caplog.set_level("INFO")
    answers = [("a", "2018-05-28", 3), ("b", "2018-06-04", 7), ("c", "2019-06-12", 7), ("d", "2019-04-30", 7)]
    table = pd.DataFrame(answers, columns=["participant", "time", "score"]).assign(instrument="Stress")
    small.ingest(table, format="surveys")

    found = samples.load(small.graph, samples.target(small.graph, "stress", 7), [], lambda names: names)

    # b's last day of data is the first of the window, c's lies one day before it, and d's first comes one day after.
    assert found.table[["participant", "positive"]].values.tolist() == [["a", False], ["b", True]]
    assert "Left out 2 of 4 responses" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "saab"}, "Did you mean saeb"),
        ({"method": dict}, "is no method"),
        ({"method": "no.such.Class"}, "cannot be imported"),
        ({"method": [Echo, Echo]}, "Two methods are named"),
        ({"task": "overlapping-users"}, "needs lists of returning people"),
        ({"task": "pre-post-covid", "dataset": "y2018"}, "before 11 March 2020"),
        ({"task": "nothing"}, "The tasks are"),
        ({"task": 'SELECT * { VALUES ?window { UNDEF } VALUES ?role { "train" "test" } }'}, "would flatter"),
        ({"target": "depresed"}, "such as depressed"),
        ({"threshold": 5}, "holds for 0 of 17"),
        ({"dataset": "y1999"}, "These have: y2018"),
        ({"whole_record": True}, "Only GLOBEM's files"),
    ],
)
def test_what_cannot_be_run_says_why(small, options, message):
    with pytest.raises(SitugraphError, match=message):
        small.benchmark(**{"method": "majority"} | options)


def test_an_answer_needs_a_time_zone_to_have_a_day(study, write):
    study.ingest(write("a.csv", "participant,time,instrument,score\np,2024-05-06T20:00:00-08:00,PHQ-9,3\n"))

    with pytest.raises(SitugraphError, match="p has no time zone"):
        study.benchmark("majority")


def test_without_pytorch_the_other_methods_run_and_a_deep_one_names_the_extra(small, monkeypatch, caplog):
    monkeypatch.setattr(registry, "find_spec", lambda _: None)

    assert small.benchmark(task="pre-post-covid", seeds=1, jobs=1).cells().method.nunique() == 13
    assert "16 deep methods are left out" in caplog.text
    with pytest.raises(SitugraphError, match=r"situgraph\[deep\]"):
        small.benchmark("reorder")


def test_the_command_prints_each_format_and_draws_the_plot(cli, tmp_path):
    with Study(tmp_path / "store") as study:
        fill(study, PEOPLE)
    asked = "benchmark", "--method", "last-label", "--method", "test_benchmark.Echo", "--seeds", 1

    shown = cli(*asked, "--picture", "forest.png")

    assert shown.stdout.splitlines()[0].split() == ["method", "past-future", "leave-one-dataset-out", "pre-post-covid"]
    assert "overlapping-users cannot be defined" in shown.stderr
    assert "no diagnosis" in shown.stderr
    assert (tmp_path / "forest.png").read_bytes().startswith(b"\x89PNG")
    assert pd.read_csv(io.StringIO(cli(*asked, "--format", "csv").stdout)).shape == (6, 5)
    assert "| echo | 0." in cli(*asked, "--format", "markdown").stdout
    assert len(json.loads(cli("benchmark", "--list", "--format", "json").stdout)) == 29 + 6
    assert cli("features", "--participant", "b", "--format", "csv").stdout.splitlines()[1] == "b,2018-05-01,0.0"


def test_an_awkward_name_stays_text_in_every_format(small, tmp_path):
    method = Echo()
    method.name = AWKWARD

    result = small.benchmark(method, "pre-post-covid", seeds=1)

    assert r"| =a\|b\_\<i\>\\end{x} \$1\$ \& 50% |" in result.render("markdown")
    assert r"\textless{}i\textgreater{}\textbackslash{}end\{x\} \$1\$ \& 50\% &" in result.render("latex")
    assert result.render("csv").splitlines()[1].startswith("'=a")
    assert sections(small.graph)[0].blocks[1].method.tolist() == [AWKWARD]


def test_published_figures_stand_beside_ours_only_on_the_full_data(simulated):
    result = simulated.benchmark("saeb", "pre-post-covid", seeds=1)

    def relabelled(sizes):
        return Benchmark(result.scores, result.settings.assign(samples=sizes)).cells()

    full = relabelled("INS-W_1 2354, INS-W_2 2243, INS-W_3 1360, INS-W_4 2165")
    assert full[["paper", "stored"]].values.tolist() == [[0.519, 0.513]]
    assert "paper" not in result.cells()
    assert "paper" not in relabelled("INS-W_1 30, INS-W_2 30, INS-W_3 30, INS-W_4 30")


def test_daily_features_come_out_of_contexts_and_stays(study):
    start, home, far = pd.Timestamp("2024-05-06", tz="Europe/Berlin"), (52.5, 13.4), (52.509, 13.4)
    whose = {"participant": "p", "timezone": "Europe/Berlin"}
    day = [(home, 9 * 3600), (far, 6 * 3600), (home, 9 * 3600)]
    study.ingest(simulation.track(start, day * 4 + [(home, 3600)], interval_s=300), **whose)
    bouts = [("LyingDown", 7 * 3600), ("Sitting", 16 * 3600), ("LyingDown", 3600)]
    study.ingest(simulation.intervals(start, "activity", bouts * 3), format="contexts", **whose)
    study.discover_places()
    with pytest.raises(SitugraphError, match="Run infer"):
        study.daily_features()
    study.infer()

    days = study.daily_features().set_index("date")

    assert days.index.tolist() == [f"2024-05-0{number}" for number in range(6, 10)]
    expected = {
        "activity_hours_Sitting": 16,
        "activity_hours_Running": 0,
        "location_hours_Home": 18,
        "sleep_hours": 8,
        "sleep_onset": -1,
        "sleep_wake": 7,
        "places_count": 2,
        "mobility_stays": 3,
        "mobility_log_distance_km": np.log(3),
        "mobility_log_radius_km": np.log1p(0.433),
    }
    assert days.loc["2024-05-07", list(expected)].to_dict() == pytest.approx(expected, rel=0.03)
    assert np.isnan(days.loc["2024-05-09", "activity_hours_Sitting"])
    assert not days.columns.str.startswith("emotion").any()


def test_every_method_runs_on_the_real_sample_and_whole_record_columns_are_labelled(study, real):
    assert study.ingest(real("globem-sample"))["days"] == 2030
    methods = [registry.resolve(name) for name in registry.METHODS if registry.runnable(name)]
    for method in methods:
        vars(method).update({"epochs": 1, "steps": 2} if hasattr(method, "epochs") else {})
    first = 'SELECT * { VALUES ?dataset { UNDEF } BIND(IF(STRENDS(?dataset, "1"), "test", "train") AS ?role) }'

    result = study.benchmark(methods, first, seeds=1, jobs=1)
    leaky = study.benchmark("xu-p", first, seeds=1, whole_record=True)

    assert len(result.cells()) == (29 if find_spec("torch") else 13)
    assert set(result.settings.samples) == {", ".join(f"INS-W-sample_{number} 30" for number in range(1, 5))}
    assert result.settings.inputs.str.contains("RAPIDS").all()
    assert leaky.cells().task.tolist() == ["custom (whole-record)"]
    assert leaky.cells().value[0] != result.cells().set_index("method").value["xu-p"]


@pytest.mark.skipif(find_spec("torch") is None, reason="needs PyTorch")
def test_irm_is_misled_less_than_erm_by_a_feature_that_flips_in_the_tested_cohort():
    import longitudinal

    found = longitudinal.main(["spurious", "--small", "--seeds", "1"]).set_index("method").value

    assert found["irm"] > found["erm-1dcnn"]


def test_the_benchmark_script_finds_a_planted_signal_on_a_small_cohort():
    import longitudinal

    found = longitudinal.main(["planted", "--small", "--group", "added", "--task", "pre-post-covid", "--seeds", "1"])

    assert (found.set_index("method").lower > 0.5).to_dict() == {
        "last-label": False,
        "person-majority": False,
        "consensus": True,
    }
