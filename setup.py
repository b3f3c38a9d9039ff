"""Maps the repository's folders to packages. The rest of the metadata is in pyproject.toml."""

import os
import sys
from pathlib import Path

from setuptools import find_packages, setup

# A top-level `common` or `configs` would be shadowed by a user's own files.
FOLDERS = {
    "ppcommon": "common/ppcommon",
    "ppconfigs": "configs",
    "picodet": "picodet",
    "ppyolo": "ppyolo",
}
LINKED = "editable_wheel" in sys.argv and os.name != "nt"  # Windows' users may not make links


def linked_in(folder: Path) -> dict[str, str]:
    """One folder of links to the packages, which an editable install puts on Python's path.

    For packages in several folders it would use an import hook, which no type checker follows.
    """
    folder.mkdir(exist_ok=True)
    for package, source in FOLDERS.items():
        if not (folder / package).is_symlink():
            (folder / package).symlink_to(Path("..", source), target_is_directory=True)
    return {"": str(folder)}


setup(
    packages=[
        *find_packages("common"),
        *find_packages(include=["picodet*", "ppyolo*"]),
        "ppconfigs",
        "ppconfigs.picodet",
        "ppconfigs.ppyolo",
    ],
    package_dir=linked_in(Path(".editable")) if LINKED else FOLDERS,
    package_data={"": ["*.yml", "*.txt", "*.html", "py.typed"]},
)
