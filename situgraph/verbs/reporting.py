"""The HTML report."""

from situgraph.verbs.base import OpenStudy


class Reporting(OpenStudy):
    pass
