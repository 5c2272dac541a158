"""Failures that a user can cure. The command line prints them without a traceback."""


class SitugraphError(Exception):
    """The message names the cause and the cure."""


class InputError(SitugraphError):
    """A file or an option cannot be used as it is."""


class StoreError(SitugraphError):
    """A store cannot be opened or written."""


class StoreInUseError(StoreError):
    """Another process or Study holds the store."""


class QueryError(SitugraphError):
    """A query is malformed or not allowed."""


class OntologyError(SitugraphError):
    """The definitions cannot be read, or contradict themselves."""


class ModelError(SitugraphError):
    """A recognizer cannot be trained or loaded."""
