"""Gathers the sections of the report, and lays them out as one page."""

import warnings
from base64 import b64encode
from importlib import import_module
from io import BytesIO
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import jinja2
import matplotlib
import pandas as pd

from situgraph.kg.store import Graph
from situgraph.reporting import sections
from situgraph.reporting.section import Picture

# Names are never read as markup, and the browser draws them, since it has fonts for every script.
_STYLE: Any = {"text.parse_math": False, "font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "situgraph"}
_USUAL_ORDER = 50


def page(graph: Graph) -> str:
    """Each module in `sections/` has a function `sections(graph)`, and may have an `ORDER`; lower comes first."""
    modules = [import_module(one.name) for one in iter_modules(sections.__path__, f"{sections.__name__}.")]
    modules.sort(key=lambda module: getattr(module, "ORDER", _USUAL_ORDER))
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        parts = [
            (section.title, [_block(one) for one in section.blocks])
            for module in modules
            for section in module.sections(graph)
        ]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("page.html").render(sections=parts)


def _block(block: str | pd.DataFrame | Picture) -> dict[str, Any]:
    if isinstance(block, str):
        return {"text": block}
    if isinstance(block, Picture):
        block.figure.savefig(content := BytesIO(), format="svg", dpi=150, metadata={"Date": None})
        return {"caption": block.caption, "picture": b64encode(content.getvalue()).decode()}
    table = block.reset_index() if any(block.index.names) else block
    return {
        "columns": [str(name) for name in table.columns],
        "numeric": [pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes],
        "rows": [[_cell(one) for one in row] for row in table.itertuples(index=False)],
    }


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    return f"{round(value, 3):.10g}" if isinstance(value, float) else str(value)
