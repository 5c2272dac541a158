"""Backups, and stores that other versions have written."""

import json
import shutil
from pathlib import Path

import pytest
from support import START, intervals, snapshot, timeline

from situgraph import SitugraphError, Study, simulation
from situgraph.kg.store import FORMAT_VERSION

KEPT = Path(__file__).with_name("stores")


@pytest.fixture
def backup(tmp_path):
    with Study(tmp_path / "store") as study:
        study.ingest(intervals(("activity", "Sitting", 0, 9)), format="annotations")
        study.backup(tmp_path / "backup")
    return tmp_path / "backup"


def test_a_backup_outlives_its_store_and_knows_nothing_later(cli, write, tmp_path):
    cli("ingest", write("participants.csv", "participant\np01\n"))
    assert cli("backup", "monday").exit_code == 0
    cli("ingest", write("participants.csv", "participant\np02\n"))

    assert "nothing is overwritten" in cli("backup", "monday").stderr
    assert "nothing is overwritten" in cli("restore", "monday").stderr
    assert "p02" in cli("query", "participants").stdout
    shutil.rmtree(tmp_path / "store")
    assert cli("restore", "monday").exit_code == 0

    people = cli("query", "participants").stdout
    assert "p01" in people and "p02" not in people
    assert {(tmp_path / name).stat().st_mode & 0o777 for name in ("monday", "store")} == {0o700}


def test_a_study_in_memory_and_a_served_one_are_backed_up_too(study, tmp_path):
    study.ingest(intervals(("activity", "Sitting", 0, 9)), format="annotations")
    study.backup(tmp_path / "first")

    with Study.restore(tmp_path / "first", tmp_path / "a") as served, served.serve():
        served.backup(tmp_path / "second")
    with Study.restore(tmp_path / "second", tmp_path / "b") as copy:
        assert snapshot(copy) >= snapshot(study)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-1] + b"?")])
def test_a_damaged_backup_is_refused(backup, tmp_path, damage):
    damage(next(backup.rglob("*.sst")))

    with pytest.raises(SitugraphError, match=r"damaged.*\.sst"):
        Study.restore(backup, tmp_path / "new")
    assert not any((tmp_path / "new").iterdir())


def test_a_copy_that_was_killed_counts_for_nothing_and_can_be_made_again(backup, tmp_path):
    (backup / "backup.json").rename(backup / "unfinished-copy")

    with pytest.raises(SitugraphError, match="not a finished backup"):
        Study.restore(backup, tmp_path / "new")
    with Study(tmp_path / "store") as study:
        study.backup(backup)
    with Study.restore(backup, tmp_path / "new") as copy:
        assert len(copy.query("annotations")) == 1


def test_a_backup_of_a_newer_format_is_refused(backup, tmp_path):
    listed = json.loads((backup / "backup.json").read_text())
    (backup / "backup.json").write_text(json.dumps(listed | {"format": FORMAT_VERSION + 1}))

    with pytest.raises(SitugraphError, match="Upgrade situgraph"):
        Study.restore(backup, tmp_path / "new")


@pytest.mark.parametrize("format", range(1, FORMAT_VERSION + 1))
def test_a_kept_store_of_each_format_opens_and_goes_on(tmp_path, format):
    """`tools/keep_store.py` has written it."""
    shutil.unpack_archive(KEPT / f"format-{format}.zip", tmp_path)

    with Study(tmp_path) as study:
        assert study.validate().empty
        assert timeline(study, "activity") == [("Sitting", 0, 12), ("Walking", 12, 24)]
        assert timeline(study, "location")[0][:2] == ("Home", 0)
        assert len(study.query("annotations")) == 4 and len(study.query("scores"))

        # With the stored model, and then with one that is trained on the stored samples.
        study.ingest(simulation.motion(START, [("Walking", 9)]), participant="p03")
        study.infer()
        assert timeline(study, "activity", "p03") == [("Walking", 0, 9)]
        assert study.train("inertial-activity").examples == {"Sitting": 8, "Walking": 8}
