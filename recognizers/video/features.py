"""Features of a depth camera's skeleton, from windows of (90 frames, 20 joints, xyz), y up."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.windows import JOINT_NAMES
from situgraph.recognizers.movement import Floats, at_even_pace, headings, smooth

FRAMES = 90

_Pairs = NDArray[np.intp]


def _pairs(*names: tuple[str, str]) -> _Pairs:
    return np.array([(JOINT_NAMES.index(start), JOINT_NAMES.index(end)) for start, end in names])


_ALL_PAIRS = np.column_stack(np.triu_indices(len(JOINT_NAMES), 1))
_BONES = _pairs(
    ("hip_center", "shoulder_center"), ("shoulder_center", "head"),
    ("left_shoulder", "left_elbow"), ("left_elbow", "left_wrist"),
    ("right_shoulder", "right_elbow"), ("right_elbow", "right_wrist"),
    ("left_hip", "left_knee"), ("left_knee", "left_ankle"),
    ("right_hip", "right_knee"), ("right_knee", "right_ankle"),
    ("left_shoulder", "right_shoulder"), ("left_hip", "right_hip"),
)  # fmt: skip
_HANDS = _pairs(("shoulder_center", "left_hand"), ("shoulder_center", "right_hand"))
_ARMS = _pairs(
    ("shoulder_center", "left_elbow"), ("shoulder_center", "right_elbow"),
    ("left_hand", "right_hand"),
)  # fmt: skip
_STANCE = _pairs(
    ("hip_center", "head"),
    ("hip_center", "left_knee"), ("hip_center", "left_ankle"),
    ("hip_center", "right_knee"), ("hip_center", "right_ankle"),
)  # fmt: skip
_REACHES = _pairs(
    ("left_hand", "right_hand"), ("left_ankle", "right_ankle"),
    ("left_hand", "head"), ("right_hand", "head"),
    ("left_shoulder", "left_wrist"), ("right_shoulder", "right_wrist"),
    ("left_hip", "left_ankle"), ("right_hip", "right_ankle"),
    ("left_hand", "right_shoulder"), ("right_hand", "left_shoulder"),
    ("left_hand", "hip_center"), ("right_hand", "hip_center"),
)  # fmt: skip


def paper_features(windows: Floats) -> NDArray[np.float32]:
    """(n, 760): mean and deviation of each joint pair's distance and angle to the horizontal."""
    return _each_window(windows, _paper, 760)


def default_features(windows: Floats) -> NDArray[np.float32]:
    """(n, 646) for a linear classifier, whatever the person's size and wherever they stand."""
    return _each_window(windows, _default, 646)


def _each_window(windows: Floats, describe: Callable[[Floats], Floats], width: int) -> NDArray[np.float32]:
    features = np.empty((len(windows), width), dtype=np.float32)
    for row, joints in zip(features, windows, strict=True):
        row[:] = describe(joints.astype(float))
    return features


def _vectors(joints: Floats, pairs: _Pairs) -> Floats:
    return joints[:, pairs[:, 1]] - joints[:, pairs[:, 0]]


def _paper(joints: Floats) -> Floats:
    x, y, z = np.moveaxis(_vectors(joints, _ALL_PAIRS), 2, 0)
    across = np.sqrt(x * x + z * z)
    tracks = np.hstack([np.sqrt(across * across + y * y), np.arctan2(y, across)])
    return np.concatenate([tracks.mean(axis=0), tracks.std(axis=0)])


def _default(joints: Floats) -> Floats:
    joints = smooth(joints, 1.5)
    # Bones keep their length in any posture, as height does not. They add up to about 4 m.
    size = np.median(np.linalg.norm(_vectors(joints, _BONES), axis=2).sum(axis=1)) / 4
    joints = joints / (size + 1e-9)
    hips = joints[:, [JOINT_NAMES.index("hip_center")]]
    # Hands first, then arms and hips, then the rest: the finer features take a leading part.
    points = [_vectors(joints, _HANDS), _vectors(joints, _ARMS), hips - hips.mean(axis=0)]
    pose = np.hstack([*points, _vectors(joints, _STANCE)]).reshape(FRAMES, -1)
    velocity = np.gradient(pose, axis=0)
    paced = at_even_pace(pose, np.linalg.norm(velocity, axis=1))
    strokes = np.gradient(paced, axis=0).reshape(FRAMES, -1, 3).swapaxes(0, 1)
    posture = np.hstack([pose, np.linalg.norm(_vectors(joints, _REACHES), axis=2)])
    parts = [
        posture.mean(axis=0),
        posture.std(axis=0),
        posture.min(axis=0),
        posture.max(axis=0),
        np.log(np.std(velocity, axis=0) + 0.002),
        *(headings(hand, 4) for hand in strokes[:2]),
        *(headings(point, 3) for point in strokes[2:6]),
        _swept_areas(paced[:, :18]),
    ]
    return np.concatenate([part.ravel() for part in parts])


def _swept_areas(tracks: Floats) -> Floats:
    """Signed area that each pair of coordinates encloses: which leads, which way a hand circles."""
    # The constant keeps the jitter of a resting joint from being scaled up to a movement.
    standard = (tracks - tracks.mean(axis=0)) / (tracks.std(axis=0) + 0.03)
    lagged = standard[:-1].T @ standard[1:]
    return np.asarray((lagged - lagged.T)[np.triu_indices(len(lagged), 1)])
