"""Which nodes are whose. Selecting and forgetting rest on these links alone, whatever a node's class."""

from situgraph.kg.store import Graph

OWNER_LINKS = ("sg:participant", "sg:about", "sg:isContextOf", "sg:dayOf", "sosa:hasFeatureOfInterest")
# A file of several people may be named after any of them.
SHARED_FILE = "a file of several participants"


def owned(graph: Graph, owner: str) -> set[str]:
    """The nodes of a person, with the sources that hold their data and maybe other people's too."""
    return {node for link in OWNER_LINKS for node in graph.subjects(link, owner)}


def owners(graph: Graph, node: str) -> set[str]:
    return {target for link in OWNER_LINKS for target in graph.targets(node, link)}
