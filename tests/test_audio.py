from importlib.util import find_spec

import numpy as np
import pytest
import soundfile
from scipy.ndimage import gaussian_filter1d
from scipy.signal import resample_poly
from support import START, at, count, intervals, snapshot, timeline

from situgraph import SitugraphError
from situgraph.recognizers.audio import tracks


def babble(seconds, rate=16_000):
    """A simulated voice: syllables whose pitch and timbre move."""
    time = np.arange(round(seconds * rate)) / rate
    phase = 2 * np.pi * np.cumsum(140 + 30 * np.sin(5 * time)) / rate
    voice = sum(np.sin(k * phase) * (1.1 + np.sin(9 * time + k)) / k for k in range(1, 18))
    return 0.1 * voice * np.sin(11 * time) ** 2


@pytest.fixture
def hear(study, tmp_path):
    def ingest(samples, rate=16_000, name="speech.wav", participant="p01", **options):
        soundfile.write(tmp_path / name, samples, rate)
        return study.ingest(tmp_path / name, participant=participant, **{"start": START.isoformat()} | options)

    return ingest


@pytest.mark.parametrize(("rate", "name"), [(8_000, "a.wav"), (44_100, "a.flac")])
def test_speech_is_cut_into_segments_and_silence_gets_none(study, hear, rate, name):
    sound = np.concatenate([babble(3, rate), np.zeros(3 * rate), babble(4, rate)])
    hear(np.column_stack([sound, sound]), rate, name)
    study.infer()

    decisions = study.query("decisions")

    assert list(zip(decisions.start, decisions.end, strict=True)) == [(at(0), at(3)), (at(6), at(10))]


def test_a_short_clip_still_gets_a_decision_and_a_context(study, hear):
    hear(babble(0.8))
    study.infer()

    assert [row[1:] for row in timeline(study, "emotion")] == [(0, 3)]


def test_sound_is_never_stored(study, hear):
    hear(babble(30))

    stored = sum(len(quad.object.value) for quad in study.graph.store if "base64" in str(quad.object))

    # Ten segments of 748 numbers each, where the sound has 480,000 samples.
    assert 10 * 748 * 4 < stored * 3 / 4 < 10 * 760 * 4


def test_noise_is_not_speech(study, hear, caplog):
    hear(np.random.default_rng(0).normal(0, 0.05, 96_000))

    assert "no speech" in caplog.text
    assert count(study, "?w a sg:SpeechWindow") == 0


def test_the_same_file_twice_changes_nothing_and_another_at_its_time_is_refused(study, hear):
    hear(babble(3))
    before = snapshot(study)

    assert hear(babble(3)) == {}
    with pytest.raises(SitugraphError, match="its own --start"):
        hear(babble(4)[16_000:])
    assert snapshot(study) == before


def test_undated_clips_do_not_collide(study, hear):
    hear(babble(2), start=None)
    hear(babble(2.5), start=None)

    assert count(study, "?w a sg:SpeechWindow ; sg:hasStartTime ?t FILTER(YEAR(?t) < 1990)") == 2


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_cut_off_file_is_refused(study, write, tmp_path, name):
    soundfile.write(tmp_path / name, babble(6), 16_000)

    with pytest.raises(SitugraphError, match=name):
        study.ingest(write(name, (tmp_path / name).read_bytes()[:30_001]), participant="p01")


def test_emodb_speakers_unseen_in_training(study, real):
    assert study.ingest(real("emodb"))["annotations"] == 339

    paper, default = (study.evaluate("audio-emotion", model=model) for model in ("paper", None))

    assert set(default.classes.label) == {"Anger", "Happiness", "Neutral", "Sadness"}
    assert 0.7 < paper.score() < 0.85 < default.score()
    with pytest.raises(SitugraphError, match="ingest it again with --speech-encoder"):
        study.train("audio-emotion", model="encoder")


def test_rate_and_gain_do_not_change_the_emotion(study, hear, real):
    sound, _ = soundfile.read(real("emodb") / "wav" / "03a01Wa.wav")
    hear(resample_poly(sound, 1, 2) / 2, 8_000)
    hear(resample_poly(sound, 3, 1) / 20, 48_000, "a.flac", "p02")
    study.infer()

    assert study.query("decisions").label.tolist() == ["Anger", "Anger"]


@pytest.mark.skipif(not find_spec("transformers"), reason="needs the speech extra")
def test_the_pretrained_encoder_tells_anger_from_sadness_in_a_new_voice(study, real):
    clips = [
        sorted((real("emodb") / "wav").glob(f"{who}???{mood}?.wav"))[:3] for who in ("03", "08", "10") for mood in "WT"
    ]
    study.ingest(*(clip for own in clips for clip in own), speech_encoder=True)

    assert study.evaluate("audio-emotion", model="encoder").score("accuracy") > 0.9


def hum(seconds, seed):
    return np.cumsum(np.random.default_rng(seed).normal(0, 0.001, seconds * 16_000)) % 0.2 - 0.1


def steps(seconds, seed):
    time = np.arange(seconds * 16_000) / 16_000
    return np.random.default_rng(seed).normal(0, 0.2, len(time)) * (np.exp(-30 * (time % 0.55)) + 0.01)


def test_other_sounds_are_described_only_on_request(study, hear):
    hear(steps(12, 0))
    assert count(study, "?w a sg:AmbientWindow") == 0

    hear(steps(12, 0), ambient_sound=True)
    assert count(study, "?w a sg:AmbientWindow") == 2


def test_sounds_get_an_activity_and_speech_gets_none_even_if_it_was_annotated(study, hear):
    hear(np.concatenate([hum(60, 0), babble(30), steps(60, 0)]), participant="teacher", ambient_sound=True)
    lesson = intervals(("activity", "Sweeping", 0, 90), ("activity", "Walking", 90, 150), participant="teacher")
    study.ingest(lesson, format="annotations")
    study.train("audio-activity")
    hear(np.concatenate([steps(12, 0), babble(12), hum(12, 0)]) / 3, ambient_sound=True)
    study.infer()

    assert timeline(study, "activity") == [("Walking", 0, 12), ("Sweeping", 24, 36)]


def test_esc50_sources_unseen_in_training(study, real):
    assert study.ingest(real("esc50-daily"))["annotations"] == 48

    assert study.evaluate("audio-activity").score("accuracy") > 0.6
    # Typing, steps and most snores are no speech, and so get no emotion.
    assert count(study, "?w a sg:SpeechWindow") < 8


def test_the_files_before_a_damaged_one_are_stored_and_those_after_it_are_not(study, tmp_path):
    (folder := tmp_path / "clips").mkdir()
    for number, name in enumerate("abcd"):
        soundfile.write(folder / f"{name}.wav", babble(2 + number / 10), 16_000)
    (folder / "c.wav").write_bytes(b"RIFF")

    with pytest.raises(SitugraphError, match=r"(?s)c\.wav cannot be read.*The 2 files before it are stored"):
        study.ingest(folder, participant="p01")

    assert count(study, "?window a sg:SpeechWindow") == 2


@pytest.mark.parametrize("shape", [(1,), (7,), (300,), (11, 3), (450, 40)])
def test_the_quick_percentiles_and_filters_are_those_of_numpy_and_scipy(shape):
    values = np.random.default_rng(0).normal(size=shape)

    assert np.allclose(tracks.percentiles(values, 0, 5, 50, 100), np.percentile(values, (0, 5, 50, 100), axis=0))
    assert np.allclose(
        tracks.smoothed(values, (1, 12), (0, 1, 2)),
        [[gaussian_filter1d(values, scale, 0, order, mode="nearest") for order in range(3)] for scale in (1, 12)],
    )
