"""Extending and inspecting the definitions."""

from situgraph.verbs.base import OpenStudy


class Defining(OpenStudy):
    pass
