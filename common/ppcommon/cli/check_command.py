"""`check`."""

from typing import Any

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
    if len(facts["sets"]) > 1:
        print(_table_of_sets(facts), end="\n\n")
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


def _table_of_sets(facts: dict[str, Any]) -> str:
    """A column for each set. A class that a set does not label has a dash there."""
    sets = facts["sets"]

    def pictures(each: dict[str, Any], split: str) -> object:
        return each["splits"][split]["images"] if split in each["splits"] else "-"

    def boxes(each: dict[str, Any], name: str) -> object:
        count = sum(split["by_class"][name] for split in each["splits"].values())
        return (f"{count} (a part)" if count else "-") if name in each["unlabelled"] else count

    return table(
        [
            ["", *(each["data"] for each in sets)],
            ["(format)", *(each["format"] for each in sets)],
            ["(pictures)", *(f"{each['images']} ({each['share']:.0%})" for each in sets)],
            *(
                [f"  ({name})", *(pictures(each, name) for each in sets)]
                for name in facts["splits"]
            ),
            *([name, *(boxes(each, name) for each in sets)] for name in facts["classes"]),
        ]
    )
