"""How far a zip, a gzip file or a workbook may expand."""

from pathlib import Path

# Sensor tables shrink about tenfold.
MOST_EXPANSION = 200


def most_expanded(archive: Path) -> int:
    """The number of bytes past which an archive is refused."""
    return MOST_EXPANSION * archive.stat().st_size + 2**26
