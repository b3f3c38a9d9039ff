"""A loaded model: a checkpoint or an export, behind one set of calls."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ppcommon.errors import UserError, suggestion
from ppcommon.export.options import ExportOptions
from ppcommon.files import PathLike
from ppcommon.options import checked
from ppcommon.runtime.card import Card
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.sources import expand
from ppcommon.runtime.pipeline import Pipeline, Selection
from ppcommon.runtime.streaming import Source, Stream

if TYPE_CHECKING:
    from ppcommon.evaluation.scoring import Evaluation
    from ppcommon.layers.model import Model

_SMALLEST_TILE = 64


@dataclass(frozen=True, repr=False)
class Detector:
    pipeline: Pipeline
    runtime: str
    precision: str
    threads: int
    model: "Model | None" = None  # None for an export

    def __repr__(self) -> str:
        return f"Detector({self.card.model}, {len(self.classes)} classes, on {self.runtime})"

    @property
    def card(self) -> Card:
        return self.pipeline.card

    @property
    def classes(self) -> tuple[str, ...]:
        return self.card.classes

    @overload
    def predict(
        self, source: Source, threshold: float | None = None, **options: Any
    ) -> Detections: ...
    @overload
    def predict(
        self, source: list[Any] | tuple[Any, ...], threshold: float | None = None, **options: Any
    ) -> list[Detections]: ...

    def predict(self, source: Any, threshold: float | None = None, **options: Any) -> Any:
        """Detections in a file, a PIL image or a BGR array; or a list of them for a list.

        The options are `stream`'s: `classes`, `agnostic` and `tile`.
        """
        stream = self._stream(threshold, **options)
        if isinstance(source, list | tuple):
            return list(stream.many(source, None))
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            raise UserError(f"{source} is a folder. `stream` takes folders, globs and videos.")
        return stream.one(source)

    def stream(
        self,
        sources: PathLike | Iterable[PathLike],
        threshold: float | None = None,
        *,
        classes: Sequence[str] | None = None,
        agnostic: bool = False,
        tile: int | None = None,
        on_error: Callable[[UserError], None] | None = None,
    ) -> Iterator[Detections]:
        """Detections for files, folders, globs, videos and cameras (by number), one at a time.

        `classes` keeps only those; `agnostic` gives each object one label; `tile` also looks at
        tiles of that many pixels. With `on_error`, an unreadable file is passed to it, not raised.
        """
        files = expand([sources] if isinstance(sources, str | os.PathLike) else sources)
        return self._stream(threshold, classes, agnostic, tile, keep_pictures=True).many(
            files, on_error
        )

    def evaluate(
        self, data: PathLike, split: str | None = None, images: PathLike | None = None
    ) -> "Evaluation":
        """Scores on a data set's `val` split, else its `test`, else all of it."""
        from ppcommon.evaluation.job import evaluate

        return evaluate(self.pipeline, data, split, images, self.threads)

    def export(
        self, format: str, out: PathLike | None = None, data: PathLike | None = None, **options: Any
    ) -> Path:
        """Write, run and verify an export, and give its main file. With `data`, AP is compared too.

        The options are `ExportOptions`'s, such as `precision`, `batch` and `nms`.
        """
        if self.model is None:
            raise UserError("This is already an export. Export from its checkpoint.")
        from ppcommon.export.job import export

        wanted = checked(ExportOptions, options)
        return export(self.model, self.pipeline, format, out, data, wanted, self.threads)

    def _stream(
        self,
        threshold: float | None,
        classes: Sequence[str] | None = None,
        agnostic: bool = False,
        tile: int | None = None,
        keep_pictures: bool = False,
    ) -> Stream:
        threshold = self.card.threshold if threshold is None else threshold
        if not 0 <= threshold <= 1:
            raise UserError(f"A threshold is from 0 to 1, not {threshold}.")
        if tile is not None and tile < _SMALLEST_TILE:
            raise UserError(f"A tile is at least {_SMALLEST_TILE} pixels.")
        names = [classes] if isinstance(classes, str) else classes
        for name in set(names or ()) - set(self.classes):
            raise UserError(f"The model has no class '{name}'. {suggestion(name, self.classes)}")
        class_ids = None if names is None else tuple(map(self.classes.index, names))
        workers = min(self.threads, 8) if self.threads > 1 else 0
        return Stream(
            self.pipeline, Selection(threshold, class_ids, agnostic), tile, workers, keep_pictures
        )
