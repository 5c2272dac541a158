"""The benchmark's methods on arrays: what they compute, what they find, and what they cannot see."""

from copy import deepcopy
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from situgraph import SitugraphError
from situgraph.longitudinal import cells
from situgraph.longitudinal.days import PERSON_STEP, Days
from situgraph.longitudinal.samples import windows_of
from situgraph.longitudinal.tasks import Sides
from situgraph.recognizers.behaviour import chikersal, fitting, rapids, registry, rules, xu_personalized
from situgraph.recognizers.behaviour.base import Majority, Samples
from situgraph.recognizers.behaviour.windows import quantiles, slope

MONDAY = 19_723  # 1 January 2024.
PEOPLE, WEEKS = 30, 7
BASELINES = ("majority", "last-label", "person-majority")
needs_torch = pytest.mark.skipif(find_spec("torch") is None, reason="needs PyTorch")
METHODS = [
    pytest.param(name, marks=[needs_torch] * home.startswith("deep.")) for name, (home, _) in registry.METHODS.items()
]


def cohort(people=PEOPLE, leanings=(0.5,)):
    """Three cohorts with four weekly answers a person. A positive week is higher and swings, in all six features."""
    rng = np.random.default_rng(0)
    positive = rng.random((people, WEEKS)) < np.resize(leanings, (people, 1))
    course = np.repeat(positive, 7, axis=1) * np.tile(3 + 3 * (-1.0) ** np.arange(7), WEEKS)
    values = course[..., None] + rng.normal(size=(people, 7 * WEEKS, 1)) + rng.normal(0, 0.5, (people, 7 * WEEKS, 6))
    values[rng.random(values.shape) < 0.05] = np.nan
    person, week = (one.ravel() for one in np.mgrid[:people, 3:WEEKS])
    table = pd.DataFrame(
        {
            "participant": person,
            "cohort": person % 3,
            "platform": np.where(person % 2, "ios", "android"),
            "day": MONDAY + 7 * week + 6,
            "positive": positive[person, week],
        }
    )
    return table, values


def windows(table, values):
    keys = (np.arange(len(values))[:, None] * PERSON_STEP + MONDAY + np.arange(values.shape[1])).ravel()
    rows = np.vstack([values.reshape(len(keys), -1), np.full(values.shape[2], np.nan)]).astype(np.float32)
    days = Days(keys, [f"sensor{number % 2}_{number}" for number in range(values.shape[2])], rows, "")
    return windows_of(days, table.participant.to_numpy(), table.day.to_numpy())


def quick(name, **settings):
    method = registry.resolve(name)
    if hasattr(method, "epochs"):
        vars(method).update({"epochs": 2, "steps": 3} | settings)
    return method


def chances(method, table, values, train, test):
    sides = Sides("fold", "fold", np.flatnonzero(train), np.flatnonzero(test))
    return cells.compute(method, table, windows(table, values), [sides], [0])["fold", 0]


@pytest.mark.parametrize("name", METHODS)
def test_a_prediction_ignores_test_labels_other_test_rows_and_later_days(name):
    table, values = cohort()
    # People 0 to 9 give one training answer and then three test answers. The first tests of 0 to 4 are watched.
    test = (table.participant < 10) & (table.day > MONDAY + 27)
    watched = ((table.participant < 5) & (table.day == MONDAY + 34))[test].to_numpy()
    altered = values.copy()
    altered[:5, 35:] = altered[5:10, 28:] = np.random.default_rng(1).normal(40, 30, 6)
    altered[:5, 35:] += np.random.default_rng(2).normal(0, 30, altered[:5, 35:].shape)

    before = chances(quick(name), table, values, ~test, test)
    after = chances(quick(name), table.assign(positive=table.positive != test), altered, ~test, test)

    assert after[watched].tolist() == before[watched].tolist()
    assert name in BASELINES or (after != before).any()


@pytest.mark.parametrize("name", METHODS[len(BASELINES) :])
def test_a_method_finds_a_planted_signal_in_people_whom_it_has_not_seen(name):
    # People lean to one answer, or three of a window's four weeks would be noise to a method that weighs all alike.
    table, values = cohort(120, (0.15, 0.15, 0.85, 0.85))
    test = table.participant >= 80

    found = chances(
        quick(name, epochs=8 if "transformer" in name else 4, steps=20, rate=0.01, batch_size=64),
        table,
        values,
        ~test,
        test,
    )

    assert fitting.balanced_accuracy(table.positive[test].to_numpy(), found) >= 0.65  # Chance stays below 0.62.


@pytest.mark.parametrize(
    "name", ["lu", "xu-i", "xu-p", "chikersal", "consensus", pytest.param("masf-p", marks=needs_torch)]
)
@pytest.mark.parametrize("fill", [np.nan, 1.0, None])
def test_a_method_answers_after_training_on_one_person_or_on_nothing_but_gaps_or_constants(name, fill):
    table, values = cohort()
    table["positive"] = np.arange(len(table)) % 2 == 0
    values = values if fill is None else np.full_like(values, fill)

    found = chances(quick(name), table, values, table.participant < (1 if fill is None else 4), table.participant == 9)

    assert found.shape == (4,)


def test_normalizing_uses_the_persons_days_up_to_the_answer():
    values = np.arange(101.0)[None, :, None]
    own = windows(pd.DataFrame({"participant": [0, 0], "day": [MONDAY + 10, MONDAY + 100]}), values)

    # Of the days 0 to 10, the median is 5 and the range 9. Of all, 50 and 90.
    assert own.normalized()[:, -1, 0] == pytest.approx([5 / 9, 50 / 90])
    assert own.levels()[0, :, 0].tolist() == [0] * 17 + [1] * 4 + [2] * 3 + [3] * 4
    assert own.weekdays_first(own.raw())[1, 20:, 0].tolist() == [75, 76, 82, 83, 89, 90, 96, 97]


def test_quantiles_and_slopes_pass_over_gaps():
    values = np.random.default_rng(0).normal(size=(9, 30))
    values[values > 0.8] = np.nan

    assert quantiles(values, (0.05, 0.5)) == pytest.approx(np.nanquantile(values, (0.05, 0.5), axis=1))
    assert slope(np.array([1, np.nan, 5, 7])[None, :, None]).item() == pytest.approx(2)


def test_the_personal_baselines_read_a_persons_earlier_training_labels():
    def samples(people, days):
        return Samples(
            np.empty((len(days), 0)), np.array(people), np.zeros(len(days)), np.full(len(days), ""), np.array(days)
        )

    train, labels = samples([0, 0, 0, 0, 1], [3, 1, 2, 9, 1]), np.array([False, True, True, True, False])
    said = {}
    for name in BASELINES:
        (method := registry.resolve(name)).fit(train, labels, 0)
        said[name] = (method.predict(samples([0, 1, 2], [5, 5, 5])) > 0.5).tolist()

    assert said == {"majority": [True] * 3, "last-label": [False, False, True], "person-majority": [True, False, True]}


def test_the_published_methods_read_as_many_features_as_their_papers():
    lists = rapids.CANZIAN, rapids.SAEB, rapids.LU, rapids.XU_INTERPRETABLE, rapids.CHIKERSAL, rapids.XU_PERSONALIZED

    assert [len(set(one)) for one in lists] == [7, 10, 13, 45, 64, 67]
    assert len(set(rapids.DEEP_RAW)) + len(set(rapids.DEEP_NORMALIZED)) == 54


def test_weekly_trends_have_halves_and_the_slopes_around_the_best_breakpoint():
    weeks = np.array([[0, 2, 4, 3, 2], [1, np.nan, 3, np.nan, np.nan]], np.float32)

    found = chikersal.trends(weeks, weekend=False)

    assert found[0] == pytest.approx([2.2, 0.5, 2, 2, 2.5, -1, 2, -1])
    assert found[1] == pytest.approx([2, 1, 2, 1, *[np.nan] * 4], nan_ok=True)


def test_the_batched_lassos_agree_with_logistic_regression():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1500, 40)).astype(np.float32)
    labels = features[:, :5] @ np.full(5, 0.2) + rng.logistic(size=1500) > 0
    centred = features - features.mean(axis=0)
    exact = LogisticRegression(l1_ratio=1, solver="saga", tol=1e-6, max_iter=5000, random_state=0)
    exact.fit(centred / np.linalg.norm(centred, axis=0), labels)

    ours = chikersal.lasso_weights(features, labels, np.ones((1500, 1), bool), np.ones((40, 1), np.float32))[:, 0]

    assert np.flatnonzero(ours).tolist() == np.flatnonzero(exact.coef_).tolist()
    assert ours == pytest.approx(exact.coef_[0], abs=0.2)


def test_the_neighbours_mean_equals_that_over_all_pairs():
    rng = np.random.default_rng(0)
    levels, labels = rng.integers(1, 4, (50, 20)), rng.random(40) < 0.5
    known, new = np.split(xu_personalized._unit(levels), [40])
    weights = np.corrcoef(levels)[40:, :40] ** 2

    found = xu_personalized.neighbours_mean(new, known[labels].T @ known[labels], known.T @ known, 0.5)

    assert found == pytest.approx(weights @ labels / weights.sum(axis=1), abs=1e-4)


def test_a_rule_that_holds_in_one_group_alone_is_found():
    positive = np.array([[1, 3]] * 6 + [[2, 0]] * 2)

    assert rules.frequent(positive, 0.5) == {(0,): 0.75, (5,): 0.75, (0, 5): 0.75}
    assert rules.Rule((0,), 5) in rules.contrasting(positive, np.array([[1, 1]] * 8), 0.5)


def test_consensus_distrusts_a_feature_whose_effect_differs_between_cohorts():
    table, values = cohort()
    values[::2, :, 0] *= -1
    table["cohort"] = table.participant % 2
    method = registry.resolve("consensus")

    method.fit(cells.described(method, table, windows(table, values)), table.positive.to_numpy(), 0)

    last_week = method.trust_[18:]
    assert last_week[0] < 0.1 < 0.9 < last_week[1:].min()


def test_features_that_reach_into_other_windows_and_answers_that_are_no_chances_are_refused():
    class Scaled(Majority):
        def columns(self, available):
            return available

        def features(self, windows):
            levels = np.nanmean(windows.raw(), axis=1)
            return levels - levels.mean(axis=0)

    class Logits(Majority):
        def predict(self, test):
            return np.full(len(test), -2.0)

    table, values = cohort()
    for method, message in ((Scaled(), "depend on the other windows"), (Logits(), "chance from 0 to 1")):
        with pytest.raises(SitugraphError, match=message):
            chances(method, table, values, table.participant < 20, table.participant >= 20)


def fitted(method, cohorts=True):
    table, values = cohort()
    samples = cells.described(method, table, windows(table, values))
    method.fit(samples if cohorts else replace(samples, cohorts=samples.cohorts * 0), table.positive.to_numpy(), 0)
    return method.network_.body.kernels[0].weight.detach().numpy()


@needs_torch
@pytest.mark.parametrize("cohorts", [True, False])
@pytest.mark.parametrize(
    ("name", "term"),
    [
        (name, "weight")
        for name in ("irm", "reorder", *(f"{a}-{b}" for a in ("dann", "csd", "mldg", "masf") for b in "dp"))
    ]
    + [("masf-d", "local_weight"), ("masf-p", "local_weight"), ("mldg-d", "inner_rate"), ("masf-d", "inner_rate")],
)
def test_each_term_changes_what_the_first_layer_learns(name, term, cohorts):
    method = quick(name, epochs=1)
    without = deepcopy(method)
    setattr(without, term, 0)

    assert np.abs(fitted(method, cohorts) - fitted(without, cohorts)).max() > 1e-4


@needs_torch
@pytest.mark.parametrize("cohorts", [1, 2])
def test_mixup_blends_inputs_and_labels_alike_and_across_domains(cohorts):
    from situgraph.recognizers.behaviour.deep.loop import Pool

    labels = np.arange(40) % 2 == 1
    features = labels[:, None, None] + np.arange(28, dtype=np.float32)[:, None]
    pool = Pool(features, labels, np.arange(40) % cohorts, 0)

    days, shares = pool.blended(np.arange(40), np.tile(np.arange(28)[::-1], (40, 1)))

    assert days[:, :, 0].numpy() == pytest.approx(np.arange(28)[::-1, None] + shares.numpy(), abs=1e-4)
    assert ((shares > 0.01) & (shares < 0.99)).sum() >= 5 * cohorts


@needs_torch
def test_the_fast_backbone_has_the_outputs_and_gradients_of_pytorchs_own_layers():
    import torch
    from torch.nn import functional

    from situgraph.recognizers.behaviour.deep.networks import Cnn1d, Dropout

    torch.manual_seed(0)
    network, days = Cnn1d(5).double(), torch.randn(28, 12, 5, dtype=torch.float64)
    network.dropout = torch.nn.Identity()
    values = days.permute(1, 2, 0)
    for block, (kernel, norm) in enumerate(zip(network.kernels, network.norms, strict=True)):
        values = functional.conv1d(values, kernel.weight, kernel.bias, padding=1).relu()
        values = functional.batch_norm(values, None, None, norm.weight, norm.bias, training=True)
        values = functional.max_pool1d(values, 2) if block < 2 else values
    plain, ours = network.dense(values.flatten(1)).relu(), network(days)

    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(one.square().sum(), list(network.parameters())) for one in (ours, plain))
    )
    dropped = Dropout()(torch.ones(100_001))
    assert [(dropped == 0).float().mean(), dropped.mean()] == pytest.approx([0.25, 1], abs=0.01)


@needs_torch
def test_the_kept_epoch_is_the_best_for_held_out_people_and_training_stops_after_it():
    method, seen = quick("erm-1dcnn", epochs=20, steps=1, patience=2), []

    def error(chances, held_out):
        seen.append(method.network_.body.kernels[0].weight.detach().numpy().copy())
        assert len(held_out) + len(method.pool_) == 4 * PEOPLE
        assert len(held_out) == 4 * PEOPLE // 5
        return abs(len(seen) - 4)

    method.error = error

    assert (fitted(method) == seen[3]).all()
    assert len(seen) == 6


@needs_torch
def test_reorder_has_200_distinct_shuffles_of_whole_blocks():
    from situgraph.recognizers.behaviour.deep.plain import day_orders

    orders = day_orders()

    assert len(np.unique(orders, axis=0)) == 201
    assert (np.sort(orders) == orders[0]).all()
    assert (np.diff(orders)[orders[:, 1:] % 3 > 0] == 1).all()
