"""Each version of a manifest, and of the card in it, brought to the next.

Once a version is released, its migration never changes: add another, and a file to tests/stored.
"""

from pathlib import PurePosixPath

from ppcommon.runtime.origin import name_digest, packed
from ppcommon.versions import Tree, Versions


def card_to_2(card: Tree, trained: bool = False) -> tuple[Tree, Tree]:
    """The card and its origin. Version 1 recorded only the names of held-out pictures."""
    card = dict(card)
    names = card.pop("held_out", [])
    # Imported weights had this threshold, and training chose its own.
    trained = trained or bool(names) or card["threshold"] != 0.4
    origin = {
        "record": "names" if trained else "whole",
        "trained_on": "",
        "held_out": packed(
            name_digest(form) for name in names for form in (f"./{name}", PurePosixPath(name).name)
        ),
    }
    caps = card["nms"]["max_detections"], card["nms"]["candidates_per_class"]
    return {"caps_follow_data": caps == (100, 1000), "tile": None} | card, origin


def _to_2(manifest: Tree) -> Tree:
    card, origin = card_to_2(manifest["card"])
    # A manifest that is still written as version 1 states these two itself.
    return {"origin": origin, "decoding": None} | manifest | {"card": card}


MANIFESTS = Versions("manifest", [_to_2])
