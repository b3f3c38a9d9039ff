"""A loaded model: a checkpoint or an export, behind one set of calls."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ppcommon.api.signatures import ExportCall
from ppcommon.errors import UserError
from ppcommon.export.options import ExportOptions
from ppcommon.files import PathLike
from ppcommon.inference.loading import Loaded
from ppcommon.inference.options import EvaluateOptions, PredictOptions
from ppcommon.inference.predicting import stream_for
from ppcommon.options import Given, checked, takes, with_known_keywords
from ppcommon.runtime.card import Card
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.sources import expand
from ppcommon.runtime.streaming import Source

if TYPE_CHECKING:
    from ppcommon.evaluation.scoring import Evaluation


class Detector(Loaded):
    """What `load` gives."""

    def __repr__(self) -> str:
        return f"Detector({self.card.model}, {len(self.classes)} classes, on {self.runtime})"

    @property
    def card(self) -> Card:
        return self.pipeline.card

    @property
    def classes(self) -> tuple[str, ...]:
        return self.card.classes

    # Overloads cannot come from a dataclass, so `PredictOptions` is written out here.
    # tests/common/cli/test_api.py holds them together.
    @overload
    def predict(
        self,
        source: Source,
        threshold: float | None = None,
        *,
        classes: Sequence[str] | str | None = None,
        agnostic: bool = False,
        tile: int | None = None,
    ) -> Detections: ...
    @overload
    def predict(
        self,
        source: list[Any] | tuple[Any, ...],
        threshold: float | None = None,
        *,
        classes: Sequence[str] | str | None = None,
        agnostic: bool = False,
        tile: int | None = None,
    ) -> list[Detections]: ...

    @with_known_keywords
    def predict(
        self,
        source: Source | list[Any] | tuple[Any, ...],
        threshold: float | None = None,
        *,
        classes: Sequence[str] | str | None = None,
        agnostic: bool = False,
        tile: int | None = None,
    ) -> Detections | list[Detections]:
        """Detections in a file, a PIL image or a BGR array; or a list of them for a list.

        `classes` keeps only those; `agnostic` gives each object one label; `tile` also looks at
        tiles of that many pixels, in place of the model's own, or at none if it is 0.
        """
        given = {"threshold": threshold, "classes": classes, "agnostic": agnostic, "tile": tile}
        stream = stream_for(self, checked(PredictOptions, given), keep_pictures=False)
        if isinstance(source, list | tuple):
            return list(stream.many(source, None))
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            raise UserError(f"{source} is a folder. `stream` takes folders, globs and videos.")
        return stream.one(source)

    @with_known_keywords
    def stream(
        self,
        sources: PathLike | Iterable[PathLike],
        threshold: float | None = None,
        *,
        classes: Sequence[str] | str | None = None,
        agnostic: bool = False,
        tile: int | None = None,
        on_error: Callable[[UserError], None] | None = None,
    ) -> Iterator[Detections]:
        """Detections for files, folders, globs, videos and cameras (by number), one at a time.

        The options are `predict`'s. With `on_error`, an unreadable file is passed to it, not raised.
        """
        given = {"threshold": threshold, "classes": classes, "agnostic": agnostic, "tile": tile}
        stream = stream_for(self, checked(PredictOptions, given), keep_pictures=True)
        files = expand([sources] if isinstance(sources, str | os.PathLike) else sources)
        return stream.many(files, on_error)

    @takes(EvaluateOptions)
    def evaluate(self, given: Given[EvaluateOptions]) -> "Evaluation":
        """Scores on pictures of a data set that the model did not train on."""
        from ppcommon.evaluation.job import evaluate

        call = given.options
        return evaluate(
            *(self.looking(call.size, call.tile), call.data, call.split, call.images, self.threads),
            judge=call.judge,
            backgrounds=call.backgrounds,
        )

    @takes(ExportCall)
    def export(self, given: Given[ExportCall]) -> Path:
        """Write, run and verify an export, and give its main file."""
        if self.model is None:  # said before the next line can miss Paddle
            raise UserError("This is already an export. Export from its checkpoint.")
        from ppcommon.export.job import export

        call, options = given.options, checked(ExportOptions, given.named_of(ExportOptions))
        return export(self, call.format, call.out, call.data, options)
