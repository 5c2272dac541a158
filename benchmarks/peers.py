"""What other tools take for the same work. It imports nothing of situgraph.

python benchmarks/peers.py emobase|plain_script FOLDER
"""

import sys
import warnings
from pathlib import Path

import pandas as pd

COLUMNS = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]
PUBLISHED_KINDS = {
    "Mean", "Zero crossing rate", "Max", "Min", "Standard deviation", "Median", "Interquartile range",
    "Peak to peak distance", "MFCC",
}  # fmt: skip


def published_kinds():
    import tsfel

    return {
        domain: {name: feature for name, feature in features.items() if name in PUBLISHED_KINDS}
        for domain, features in tsfel.get_features_by_domain().items()
    }


def emobase(folder):
    import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet.emobase, opensmile.FeatureLevel.Functionals)
    smile.process_files(sorted(str(one) for one in Path(folder).rglob("*") if one.suffix in (".wav", ".flac")))


def plain_script(folder):
    """Leave one participant out with the published recipe, as a researcher would write it. It stores nothing."""
    import tsfel
    from sklearn.metrics import f1_score
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    raw, windows, labels, people = Path(folder, "RawData"), [], [], []
    table = pd.read_csv(raw / "labels.txt", sep=" ", names=["experiment", "user", "activity", "first", "last"])
    for acc in sorted(raw.glob("acc_*.txt")):
        files = acc, acc.with_name(acc.name.replace("acc", "gyro"))
        signal = pd.concat([pd.read_csv(one, sep=" ", header=None) for one in files], axis=1)
        signal.columns = COLUMNS
        for row in table[(table.experiment == int(acc.name[7:9])) & (table.activity <= 6)].itertuples():
            for first in range(-(-(row.first - 1) // 150) * 150, row.last - 149, 150):
                windows.append(signal[first : first + 150].to_numpy())
                labels.append(row.activity)
                people.append(row.user)
    features = tsfel.time_series_features_extractor(published_kinds(), windows, fs=50, n_jobs=None, verbose=0)
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(3))
    predicted = cross_val_predict(model, features, labels, groups=people, cv=LeaveOneGroupOut())
    print(f1_score(labels, predicted, average="macro"))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"emobase": emobase, "plain_script": plain_script}[sys.argv[1]](sys.argv[2])
