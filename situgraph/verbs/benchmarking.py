"""The longitudinal benchmark."""

from situgraph.verbs.base import OpenStudy


class Benchmarking(OpenStudy):
    pass
