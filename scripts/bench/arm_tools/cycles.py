"""Estimating a block's cycles with llvm-mca, as if every load hit L1 and every branch were predicted.

A block that loops on itself is simulated; any other is charged its throughput bound.
"""

import json
import re
from collections.abc import Collection

from filelock import FileLock

from ppcommon.files import atomic

from .cache import made_once
from .toolchain import HERE, call

_FEATURES = "-mattr=+v8.2a,+fullfp16,+dotprod,+rcpc"
_FEW_ROUNDS, _MANY_ROUNDS = 8, 24


def cycles_of(blocks: Collection[bytes], cpu: str) -> dict[bytes, float]:
    """For one run of each block of machine code. What has been simulated before is remembered."""
    file = made_once("cycles", [HERE / "cycles.py"], lambda _: None) / f"{cpu}.json"
    with FileLock(f"{file}.lock"):
        known = json.loads(file.read_text()) if file.exists() else {}
        if new := [code for code in blocks if code.hex() not in known]:
            known |= {code.hex(): cycles for code, cycles in _estimate(new, cpu).items()}
            with atomic(file) as scratch:
                scratch.write_text(json.dumps(known))
    return {code: known[code.hex()] for code in blocks}


def loops_on_itself(assembly: list[str]) -> bool:
    jump = re.match(r"(b|b\.\w+|[ct]bn?z) .*#(-?\d+)$", assembly[-1])
    return jump is not None and int(jump[2]) == -4 * (len(assembly) - 1)


def without_stalls(instruction: str) -> str:
    """llvm-mca would charge 100 cycles for a call, and drain the pipeline at a barrier."""
    if re.match(r"(bl|blr|ret|br)\b", instruction):
        return "b #0"
    barrier = re.match("dmb|svc|mrs|hint|bti|pac|aut|dc |cas|ldadd|swp", instruction)
    return "nop" if barrier else instruction


def _estimate(blocks: list[bytes], cpu: str) -> dict[bytes, float]:
    assembly = _disassemble(blocks)
    loops = {code: lines for code, lines in assembly.items() if loops_on_itself(lines)}
    others = {code: lines for code, lines in assembly.items() if code not in loops}
    few, many = (_simulate(loops, cpu, n, "Total Cycles") for n in (_FEW_ROUNDS, _MANY_ROUNDS))
    # The difference leaves out the pipeline's filling.
    steady = {code: (many[code] - few[code]) / (_MANY_ROUNDS - _FEW_ROUNDS) for code in loops}
    return steady | _simulate(others, cpu, 1, "Block RThroughput")


def _disassemble(blocks: list[bytes]) -> dict[bytes, list[str]]:
    words = {code: [code[i : i + 4] for i in range(0, len(code), 4)] for code in blocks}
    distinct = sorted({word for block in words.values() for word in block})
    source = "\n".join(" ".join(f"{byte:#x}" for byte in word) for word in distinct)
    command = "llvm-mc-19", "-triple=aarch64", _FEATURES, "--disassemble", "--show-encoding"
    listing = call(*command, text=source).splitlines()
    lines = [" ".join(line.split("//")[0].split()) for line in listing if "encoding:" in line]
    text = dict(zip(distinct, lines, strict=True))
    return {code: [text[word] for word in block] for code, block in words.items()}


def _simulate(
    blocks: dict[bytes, list[str]], cpu: str, rounds: int, figure: str
) -> dict[bytes, float]:
    if not blocks:
        return {}
    source = "".join(
        "\n".join(["# LLVM-MCA-BEGIN", *map(without_stalls, lines), "# LLVM-MCA-END\n"])
        for lines in blocks.values()
    )
    command = "llvm-mca-19", "-mtriple=aarch64", f"-mcpu={cpu}", _FEATURES, f"-iterations={rounds}"
    summary = call(*command, "-all-views=0", "-summary-view", text=source)
    return dict(zip(blocks, map(float, re.findall(rf"{figure}: +([\d.]+)", summary)), strict=True))
