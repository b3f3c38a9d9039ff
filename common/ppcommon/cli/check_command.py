"""`check`."""

from ppcommon.api.calls import Calls
from ppcommon.api.signatures import CheckCall
from ppcommon.cli.commands import CheckFiles
from ppcommon.cli.output import table
from ppcommon.data.check import passed_over_lines, problem_lines
from ppcommon.data.check_files import check_to_files
from ppcommon.options import Given


def run(calls: Calls, given: Given[CheckCall], files: Given[CheckFiles]) -> None:
    found, sheet = check_to_files(lambda: calls.check(**given.named), **vars(files.options))
    facts = found.to_dict()
    splits = facts["splits"].values()
    print(
        f"{facts['format']}: {facts['images']} pictures, {facts['boxes']} boxes, {len(facts['classes'])} classes\n"
    )
    rows = [[name, *(split["by_class"][name] for split in splits)] for name in facts["classes"]]
    print(
        table(
            [["", *facts["splits"]], ["(pictures)", *(split["images"] for split in splits)], *rows]
        ),
        end="\n\n",
    )
    if sizes := facts["object_size_percentiles"]:
        spread = ", ".join(f"{share}% under {pixels}" for share, pixels in sizes.items())
        print(f"Objects' shorter sides at {found.size[0]}x{found.size[1]}, in pixels: {spread}.")
    print(
        *facts["advice"],
        *passed_over_lines(found.data),
        *(problem_lines(found.data.problems, 20) or ["No problems."]),
        sep="\n",
    )
    if sheet:
        print(f"Pictures with their boxes: {sheet}")
