"""Building the program that drives a Paddle Lite which the user supplies."""

from pathlib import Path

from ppcommon.errors import UserError

from .cache import made_once
from .toolchain import HERE, call, check_programs

_LIBRARY = "lib/libpaddle_light_api_shared.so"


def lite_runner(lite: Path | None) -> Path:
    """It counts by layer if `lite` is also Lite's source tree, with its compiler's flags.txt."""
    if lite is None:
        raise UserError("A Lite export needs --lite, a Paddle Lite for aarch64. See docs/arm.md.")
    lite = lite.resolve()
    package = lite / "cxx" if (lite / "cxx").is_dir() else lite
    library, source = package / _LIBRARY, HERE / "guest/run_lite.cc"
    if not library.is_file():
        raise UserError(f"{lite} has neither {_LIBRARY} nor cxx/{_LIBRARY}.")
    flags = [f"-I{package / 'include'}"]
    if (lite / "lite/api/light_api.h").is_file() and (lite / "flags.txt").is_file():
        flags = [*(lite / "flags.txt").read_text().split(), "-DBY_LAYER", "-fno-access-control"]

    def build(folder: Path) -> None:
        check_programs()
        link = library, f"-Wl,-rpath,{library.parent}"
        call("aarch64-linux-gnu-g++", *flags, source, *link, "-o", folder / "run_lite")

    return made_once("lite", [source, library, str(library), flags], build) / "run_lite"
