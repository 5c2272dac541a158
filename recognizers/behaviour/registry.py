"""The methods by name, in the order of the published table. A module is imported when its method is asked for."""

from difflib import get_close_matches
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from situgraph.kg.errors import InputError

if TYPE_CHECKING:
    from situgraph.recognizers.behaviour.base import Method

# Where each lives, and what it is.
METHODS = {
    "majority": ("base:Majority", "The commoner training label"),
    "last-label": ("base:LastLabel", "The person's latest training label"),
    "person-majority": ("base:PersonMajority", "The person's commoner training label"),
    "canzian": ("classical:Canzian", "Mobility; support vector machine"),
    "saeb": ("classical:Saeb", "Location and phone use; elastic net"),
    "farhan": ("classical:Farhan", "Location and activity; a support vector machine for each platform"),
    "wahle": ("classical:Wahle", "Six statistics; support vector machine or random forest"),
    "lu": ("classical:Lu", "Multi-task logistic regression over platforms"),
    "wang": ("classical:Wang", "Level, spread and trend; lasso"),
    "xu-i": ("xu_interpretable:XuInterpretable", "Association rules; AdaBoost"),
    "xu-p": ("xu_personalized:XuPersonalized", "Collaborative filtering; majority vote"),
    "chikersal": ("chikersal:Chikersal", "Weekly trends; stability selection; a stack of sensors"),
    "erm-1dcnn": ("deep.loop:Erm", "Convolutions over days"),
    "erm-2dcnn": ("deep.plain:Erm2dCnn", "Convolutions over days and features"),
    "erm-lstm": ("deep.plain:ErmLstm", "Two bidirectional LSTMs"),
    "erm-transformer": ("deep.plain:ErmTransformer", "Two blocks of self-attention"),
    "mixup": ("deep.plain:Mixup", "Blends samples of two domains"),
    "irm": ("deep.domains:Irm", "One classifier that is best in every cohort"),
    "dann-d": ("deep.domains:DannD", "Hides the cohort from an adversary"),
    "dann-p": ("deep.domains:DannP", "Hides the person from an adversary"),
    "csd-d": ("deep.domains:CsdD", "Common and cohort-specific classifiers"),
    "csd-p": ("deep.domains:CsdP", "Common and person-specific classifiers"),
    "mldg-d": ("deep.meta:MldgD", "Steps that also help held-out cohorts"),
    "mldg-p": ("deep.meta:MldgP", "Steps that also help held-out people"),
    "masf-d": ("deep.meta:MasfD", "Aligns the classes across cohorts"),
    "masf-p": ("deep.meta:MasfP", "Aligns the classes across people"),
    "siamese": ("deep.plain:Siamese", "Triplet loss; nearest neighbour"),
    "reorder": ("deep.plain:Reorder", "Also learns to put shuffled days in order"),
    "consensus": ("consensus:Consensus", "Ranked summaries on which the training cohorts agree (ours)"),
}
DEEP_CURE = "Install the extra: pip install 'situgraph[deep]'."


def runnable(name: str) -> bool:
    return not METHODS[name][0].startswith("deep.") or find_spec("torch") is not None


def resolve(method: Any) -> "Method":
    """A method from its name, the dotted name of a class, a class, or an instance."""
    from situgraph.recognizers.behaviour.base import Method

    if isinstance(method, str):
        method = _named(method)
    try:
        found = method() if isinstance(method, type) and issubclass(method, Method) else method
    except TypeError as error:
        raise InputError(
            f"{method.__name__} cannot be made: {error}. Complete the class, or give an instance."
        ) from None
    if not isinstance(found, Method) or not isinstance(getattr(found, "name", None), str):
        raise InputError(f"{method!r} is no method. Derive it from {Method.__module__}.Method, and give it a name.")
    return found


def _named(name: str) -> Any:
    if name.lower() in METHODS:
        if not runnable(name.lower()):
            raise InputError(f"{name} needs PyTorch. {DEEP_CURE}")
        return resolve_name(f"{__package__}.{METHODS[name.lower()][0]}")
    if "." not in name:
        close = "".join(f"Did you mean {one}? " for one in get_close_matches(name.lower(), METHODS, 1))
        raise InputError(f"{name!r} is not a method. {close}benchmark --list shows them all.")
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{name} cannot be imported: {error}. Install its package, or set PYTHONPATH.") from None
