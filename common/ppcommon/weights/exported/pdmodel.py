"""Paddle 2's graphs: `.pdmodel`, a protocol buffer."""

from typing import Any

from paddle.base.proto.framework_pb2 import ProgramDesc, VarType

from ppcommon.weights.exported.program import Op, Program

_KINDS = {
    "reshape2": "reshape",
    "transpose2": "transpose",
    "elementwise_add": "add",
    "elementwise_mul": "multiply",
    "elementwise_div": "divide",
    "hard_swish": "hardswish",
    "hard_sigmoid": "hardsigmoid",
    "nearest_interp_v2": "nearest_interp",
    "bilinear_interp_v2": "bilinear_interp",
    "sync_batch_norm": "batch_norm",
    "range": "arange",
}
_ATTRIBUTES = {"alpha": "negative_slope"}
_INPUTS = ("X", "Input", "Y", "Offset", "Filter", "Mask", "Mean", "Variance", "Scale", "Bias")
_OUTPUTS = ("Out", "Output", "Y")  # the others are for training


def parse_pdmodel(data: bytes) -> Program:
    blocks = ProgramDesc.FromString(data).blocks
    tensors = [v for block in blocks for v in block.vars if v.type.type == VarType.DENSE_TENSOR]
    shapes = {v.name: tuple(v.type.dense_tensor.tensor.dims) for v in tensors}
    ops = list(map(_op, blocks[0].ops))
    fed = {op.outputs[0]: shapes[op.outputs[0]] for op in ops if op.kind == "feed"}
    stored = {v.name: shapes[v.name] for v in tensors if v.persistable}
    return Program([op for op in ops if op.kind != "feed"], fed, stored)


def _op(op: Any) -> Op:
    attributes = {_ATTRIBUTES.get(each.name, each.name): _value(each) for each in op.attrs}
    inputs, outputs = _in_order(op.inputs, _INPUTS), _in_order(op.outputs, _OUTPUTS)
    return Op(_KINDS.get(op.type, op.type), inputs, outputs, attributes)


def _in_order(slots: Any, order: tuple[str, ...]) -> list[str]:
    names = {slot.parameter: slot.arguments for slot in slots}
    return [name for slot in order for name in names.get(slot, ())]


def _value(attribute: Any) -> Any:
    """After its name and its type, an attribute has the one field of that type."""
    return next((value for _, value in attribute.ListFields()[2:]), None)
