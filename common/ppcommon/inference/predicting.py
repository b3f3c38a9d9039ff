"""From `predict`'s options to a stream of detections."""

from ppcommon.errors import UserError, suggestion
from ppcommon.inference.loading import Loaded
from ppcommon.inference.options import RECONNECT, PredictOptions
from ppcommon.runtime.pipeline import Selection
from ppcommon.runtime.streaming import Stream

_MOST_READERS = 8


def stream_for(loaded: Loaded, options: PredictOptions, *, keep_pictures: bool) -> Stream:
    card = loaded.looking(tile=options.tile).card
    threshold = card.threshold if options.threshold is None else options.threshold
    names = [options.classes] if isinstance(options.classes, str) else options.classes
    for name in set(names or ()) - set(card.classes):
        raise UserError(f"The model has no class '{name}'. {suggestion(name, card.classes)}")
    class_ids = None if names is None else tuple(map(card.classes.index, names))
    workers = min(loaded.threads, _MOST_READERS) if loaded.threads > 1 else 0
    wanted = Selection(threshold, class_ids, options.agnostic)
    reconnect = RECONNECT if options.reconnect is None else options.reconnect
    return Stream(loaded.pipeline, wanted, card.tile, workers, keep_pictures, reconnect)
