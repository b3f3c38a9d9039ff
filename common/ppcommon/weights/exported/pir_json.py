"""Paddle 3's graphs: `.json`. Values are numbered, and what were attributes may be inputs."""

import json
from typing import Any

from ppcommon.weights.exported.program import Op, Program

_KINDS = {"batch_norm_": "batch_norm", "sync_batch_norm_": "batch_norm", "shape64": "shape"}


def parse_pir_json(data: bytes) -> Program:
    program = Program([], {}, {})
    names: dict[int, list[str]] = {}  # of each value; several for a list of tensors
    numbers: dict[str, Any] = {}
    for op in json.loads(data)["program"]["regions"][0]["blocks"][0]["ops"]:
        if op["#"] == "p":
            names[op["O"]["%"]] = [op["A"][3]]
            program.stored[op["A"][3]] = tuple(op["O"]["TT"]["D"][1])
            continue
        kind = op["#"].partition(".")[2]
        inputs = [name for each in op["I"] for name in names.get(each["%"], ())]
        outputs = [f"%{each['%']}" for each in op["O"]]
        names |= {each["%"]: [name] for each, name in zip(op["O"], outputs, strict=True)}
        attributes = {each["N"]: _value(each["AT"]) for each in op["A"]}
        if kind == "data":
            program.fed[outputs[0]] = tuple(attributes["shape"])
        elif kind == "combine":
            names[op["O"][0]["%"]] = [names[each["%"]][0] for each in op["I"]]
        elif kind == "full":
            numbers[outputs[0]] = attributes["value"]
        else:
            if kind == "scale":
                attributes["scale"] = numbers.get(inputs[1])
            program.ops.append(Op(_KINDS.get(kind, kind), inputs, outputs, attributes))
    return program


def _value(attribute: dict[str, Any]) -> Any:
    if attribute["#"] == "0.a_array":
        return list(map(_value, attribute["D"]))
    return attribute.get("D")
