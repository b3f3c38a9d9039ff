"""Counts as text."""

from .work import Count, Work

NOTICE = (
    "These are counts from an emulator, not times: millions of instructions for one inference on\n"
    "one thread, and an estimate of megacycles that ignores caches. Compare within one runtime."
)
_WIDTH = 52
_SMALLEST_FUNCTION = 50_000  # instructions


def row(name: str, ours: Work | None, official: Work | None = None) -> str:
    def pair(work: Work | None) -> str:
        return f"{work.instructions / 1e6:14.2f}{work.cycles / 1e6:8.2f}" if work else " " * 22

    ratios = ""
    if ours and official and official.instructions:
        ratios = f"{ours.instructions / official.instructions:14.3f}"
        ratios += f"{ours.cycles / official.cycles:8.3f}"
    return f"  {name[:_WIDTH]:{_WIDTH}}{pair(ours)}{pair(official)}{ratios}".rstrip()


def header(compared: bool = False) -> str:
    titles = ("instructions", "official", "ratio") if compared else ("instructions",)
    return " " * (_WIDTH + 2) + "".join(f"{title:>14}{'cycles':>8}" for title in titles)


def function_rows(ours: dict[str, Work], official: dict[str, Work]) -> list[str]:
    return [
        row(name, ours.get(name), official.get(name))
        for name in ours | official
        if max(side.get(name, Work()).instructions for side in (ours, official))
        >= _SMALLEST_FUNCTION
    ]


def report(count: Count, official: Count | None, layers: bool, functions: bool) -> str:
    verdict = f"FAILED: {count.fault}" if count.fault else "passed"
    lines = [f"{count.model}: {count.format} {count.precision} on {count.board}"]
    lines.append(f"  Self-test {verdict}.")
    if official:
        fault = f" Its outputs are wrong here: {official.fault}." if official.fault else ""
        lines.append(f"  Official: {official.model} in {official.precision}.{fault}")
    lines.append(header(official is not None))
    lines.append(row("Total", count.total, official.total if official else None))
    ours, theirs = count.kinds, official.kinds if official else {}
    lines += [row(f"  {kind}", ours.get(kind), theirs.get(kind)) for kind in ours | theirs]
    if not count.layers:
        lines.append("  Counts by layer need Lite's source tree. See docs/arm.md.")
    elif layers:
        lines.append("  Each layer:")
        lines += [f"{row(f'  {each.kind}', each.work)}  {each.name}" for each in count.layers]
    if functions:
        lines.append("  By function:")
        lines += function_rows(count.functions, official.functions if official else {})
    return "\n".join(lines)
