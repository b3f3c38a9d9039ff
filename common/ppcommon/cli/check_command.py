"""`check`."""

from ppcommon.api.calls import Calls
from ppcommon.api.signatures import CheckCall
from ppcommon.cli.commands import CheckFiles
from ppcommon.cli.output import output_folder, refuse_overwriting, table
from ppcommon.data.check import problem_lines
from ppcommon.files import write_json
from ppcommon.options import Given
from ppcommon.runtime.media.pictures import write_picture


def run(calls: Calls, given: Given[CheckCall], files: Given[CheckFiles]) -> None:
    json, out = files.options.json, files.options.out
    found = calls.check(**given.named)
    refuse_overwriting([json], found.data.label_files)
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
    print(*facts["advice"], *(problem_lines(found.data.problems, 20) or ["No problems."]), sep="\n")
    if json:
        write_json(json, facts)
    if folder := output_folder(out, "check", needed=not json):
        write_json(folder / "check.json", facts)
        write_picture(folder / "sheet.jpg", found.sheet())
        print(f"Pictures with their boxes: {folder / 'sheet.jpg'}")
