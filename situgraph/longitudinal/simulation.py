"""Simulated cohorts in GLOBEM's layout, with a known answer. No real person is behind them.

Each person has a lasting tendency, which is positive in each week with its own chance. The planted signal shows in
a third of the features, in the week before a positive answer: as a shift in level, and as a swing from one day to
the next, since some methods see only levels and others only shapes.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from situgraph.recognizers.behaviour import rapids
from situgraph.recognizers.behaviour.rapids import FORTNIGHT, across
from situgraph.recognizers.behaviour.windows import DAYS, Values

# People and labels of the four real cohorts.
FULL_SIZE = ((155, 2354), (218, 2243), (137, 1360), (195, 2165))
# Of the people that each real cohort lists as returning, when it trains.
_POOL_SHARES = (0.15, 0.11, 0.77, 0.69)
_SUMMARIZED = sorted({*rapids.CANZIAN, *rapids.LU, *rapids.WAHLE})
COLUMNS = sorted(
    {
        *across([*rapids.SAEB, *rapids.WANG, *_SUMMARIZED], "allday"),
        *across(rapids.XU_PERSONALIZED, *rapids.DAILY),
        *rapids.DEEP_RAW,
        *rapids.DEEP_NORMALIZED,
    }
)
_BASES = sorted({name.rpartition(":")[0] for name in COLUMNS})
_BASE = np.array([_BASES.index(name.rpartition(":")[0]) for name in COLUMNS])
_SENSOR = np.unique([rapids.sensor(name) for name in COLUMNS], return_inverse=True)[1]


@dataclass(frozen=True)
class Simulation:
    sizes: Sequence[tuple[int, int]] = FULL_SIZE
    signal: float = 0.5  # In units of a day's noise. With 0, labels are independent of all features.
    misleading: float = 0  # The share of weeks in which that signal shows the other label.
    # For each cohort, how often a second, stronger signal in another third of the features follows the label.
    spurious: Sequence[float] | None = None
    seed: int = 0

    def write(self, folder: Path) -> None:
        """A folder for each cohort, from 2018 on, and the lists of returning people. None of those really returns."""
        rng, people = np.random.default_rng(self.seed), {}
        for number in range(len(self.sizes)):
            name = f"simulated_{number + 1}"
            features, labels = self._cohort(number, rng)
            people[name] = list(labels.pid.unique())
            platforms = pd.DataFrame(
                {"pid": people[name], "platform": rng.choice(["ios", "android"], len(people[name]))}
            )
            tables = {"FeatureData/rapids": features, "SurveyData/dep_weekly": labels}
            for path, table in (tables | {"ParticipantsInfoData/platform": platforms}).items():
                (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
                pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), folder / name / f"{path}.csv")
        pools = {
            trains: {
                name: [f"{pid}#{name}" for pid in own[: max(8, int(len(own) * min(share, other)))]]
                for (name, own), other in zip(people.items(), _POOL_SHARES, strict=False)
            }
            for trains, share in zip(people, _POOL_SHARES, strict=False)
        }
        (folder / "overlapping_pids.json").write_text(json.dumps({"dep_weekly": pools}))

    def _cohort(self, number: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
        people, answers = self.sizes[number]
        spring = pd.Timestamp(2018 + number, 3, 20) + pd.offsets.Week(weekday=0)
        habits = rng.normal(0, 0.3, len(COLUMNS))
        features, labels = [], []
        for index in range(people):
            pid, weeks = f"sim_{number + 1}{index:03}", answers // people + (index < answers % people)
            # Three weeks pass before the one that is first asked about.
            positive = rng.normal(-0.1, 1) + rng.normal(0, 0.7, weeks + DAYS // 7 - 1) > 0
            days = pd.DataFrame(self._days(number, positive, habits, rng), columns=COLUMNS)
            summaries = days[across(_SUMMARIZED, "allday")].rolling(14, min_periods=1).mean().round(2)
            keys = pd.DataFrame({"pid": pid, "date": pd.date_range(spring, periods=len(days)).strftime("%Y-%m-%d")})
            features.append(pd.concat([keys, days, summaries.set_axis(across(_SUMMARIZED, FORTNIGHT), axis=1)], axis=1))
            labels.append(keys.iloc[DAYS - 1 :: 7].assign(dep=positive[DAYS // 7 - 1 :]))
        return pd.concat(features), pd.concat(labels)

    def _days(self, number: int, positive: Values, habits: Values, rng: np.random.Generator) -> Values:
        count = 7 * len(positive)
        shared = rng.standard_normal((count, len(_BASES)), np.float32)[:, _BASE]
        # The features of one base go together, and so do those of one sensor.
        shared += rng.standard_normal((count, _SENSOR.max() + 1), np.float32)[:, _SENSOR]
        values = 0.5 * shared + 0.7 * rng.standard_normal((count, len(COLUMNS)), np.float32)
        values += habits + rng.normal(0, 0.7, len(_BASES))[_BASE]
        course = 0.7 + (-1.0) ** np.arange(7)
        shown = positive != (rng.random(len(positive)) < self.misleading)
        values += self.signal * np.outer(np.outer(shown, course), _BASE % 3 == 0)
        if self.spurious:
            follows = positive == (rng.random(len(positive)) < self.spurious[number])
            values += 2 * np.outer(np.outer(follows, course), _BASE % 3 == 1)
        values = (values + 4) * (1 + _BASE % 5)
        values[(rng.random((count, _SENSOR.max() + 1)) < 0.15)[:, _SENSOR] | (rng.random(values.shape) < 0.1)] = np.nan
        return values.round(2).astype(np.float32)
