"""The privacy audit."""

from situgraph.verbs.base import OpenStudy


class Auditing(OpenStudy):
    pass
