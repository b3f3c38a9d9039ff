"""The public names that take long to import, and so are imported when first used."""

import pkgutil
from typing import Any

_HOMES = {
    "Detections": "ppcommon.runtime.detections",
    "Detector": "ppcommon.api.detector",
    "Evaluation": "ppcommon.evaluation.scoring",
    "PreLabels": "ppcommon.runtime.prelabels.labelling",
    "Timing": "ppcommon.inference.benching",
}


def version() -> str:
    from importlib import metadata

    return metadata.version("ppdetectors")


def public_name(package: str, name: str) -> Any:
    """A package's `__getattr__`."""
    if name == "__version__":
        return version()
    if name not in _HOMES:
        raise AttributeError(f"module '{package}' has no attribute '{name}'")
    return pkgutil.resolve_name(f"{_HOMES[name]}:{name}")
