from importlib.util import find_spec

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image
from sklearn.datasets import load_sample_image
from support import START, count, timeline

from situgraph import SitugraphError

vision = pytest.mark.skipif(not (find_spec("transformers") and find_spec("av")), reason="needs the vision extra")
PHOTOS = {"Home": "china.jpg", "Yard": "flower.jpg"}


def view(place, left):
    """Another part of one of scikit-learn's two photographs."""
    return np.ascontiguousarray(load_sample_image(PHOTOS[place])[40:400, left : left + 480])


def film(path, *pictures):
    import av

    with av.open(str(path), "w") as video:
        stream = video.add_stream("mpeg4", rate=2, width=480, height=360, bit_rate=500_000)
        for picture in pictures:
            for _ in range(6):
                video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        video.mux(stream.encode())
    return path


@vision
def test_a_video_is_placed_by_a_few_pictures_and_no_frame_is_stored(study, tmp_path):
    for place in PHOTOS:
        (tmp_path / place).mkdir()
        for left in (0, 160):
            Image.fromarray(view(place, left)).save(tmp_path / place / f"{left}.jpg")
        study.ingest(tmp_path / place, format="pictures", participant="p01", place=place)
    study.train("video-location")
    stranger = np.asarray(Image.open(get_sample_data("grace_hopper.jpg")).resize((480, 360)))
    video = film(tmp_path / "walk.mp4", view("Yard", 60), view("Home", 50), view("Home", 110), stranger)
    for name in ("p01", "p02"):
        study.ingest(video, format="pictures", participant=name, start=START.isoformat())
    study.infer()

    assert timeline(study, "location") == [("Yard", 0, 3), ("Home", 3, 9)]
    assert timeline(study, "location", "p02") == []
    windows = count(study, "?w a sg:SceneWindow")
    stored = study.query("SELECT (SUM(STRLEN(STR(?o))) AS ?n) { ?w a sg:SceneWindow ; ?p ?o }").n[0]
    assert windows == 12
    assert stored < windows * 2600


@vision
def test_a_picture_is_dated_by_its_camera(study, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2024:05:06 11:00:00"
    Image.fromarray(view("Home", 0)).save(tmp_path / "a.jpg", exif=exif)

    with pytest.raises(SitugraphError, match="Give --timezone"):
        study.ingest(tmp_path / "a.jpg", format="pictures", participant="p01")
    study.ingest(tmp_path / "a.jpg", format="pictures", participant="p01", timezone="Europe/Berlin")

    assert study.query("SELECT ?t { ?w a sg:SceneWindow ; sg:hasStartTime ?t }").t.tolist() == [START]


@vision
def test_a_playlist_named_like_a_video_fetches_nothing(study, write, listener):
    playlist = write("a.mp4", f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{listener.url}.ts\n#EXT-X-ENDLIST\n")

    with pytest.raises(SitugraphError, match="cannot be read as video"):
        study.ingest(playlist, format="pictures", participant="p01", start=START.isoformat())
    assert listener.requests == []


def test_a_broken_or_undated_picture_is_refused(study, write, tmp_path):
    Image.fromarray(view("Home", 0)).save(tmp_path / "a.jpg")

    with pytest.raises(SitugraphError, match="Give --start"):
        study.ingest(tmp_path / "a.jpg", format="pictures", participant="p01")
    with pytest.raises(SitugraphError, match="cannot be read as a picture"):
        cut = write("b.jpg", (tmp_path / "a.jpg").read_bytes()[:3000])
        study.ingest(cut, format="pictures", participant="p01", place="Home")


def test_a_picture_among_other_files_is_left_alone(study, write, caplog):
    write("export/figure.png", b"not even a picture")
    folder = write("export/participants.csv", "participant\np01\n").parent
    caplog.set_level("INFO")

    assert study.ingest(folder)["participants"] == 1
    assert "figure.png" in caplog.text
