"""The error for what a format cannot say."""

from ppcommon.errors import UserError
from ppcommon.graph.nodes import Node
from ppcommon.ops.activation import Activation


def unsupported(format_name: str, what: Node | Activation) -> UserError:
    if isinstance(what, Activation):
        return UserError(f"{format_name} exports lack the activation '{what.kind}'.")
    place = f", which {what.layer} uses" if what.layer else ""
    return UserError(f"{format_name} exports lack the op {type(what.op).__name__}{place}.")
