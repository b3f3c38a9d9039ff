"""Maps the repository's folders to packages. The rest of the metadata is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages("common"),
        *find_packages(include=["picodet*", "ppyolo*"]),
        "ppconfigs",
        "ppconfigs.picodet",
        "ppconfigs.ppyolo",
    ],
    # A top-level `common` or `configs` would be shadowed by a user's own files.
    package_dir={"ppcommon": "common/ppcommon", "ppconfigs": "configs"},
    package_data={"": ["*.yml", "*.txt", "*.html", "py.typed"]},
)
