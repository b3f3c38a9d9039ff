"""A loaded model: a checkpoint or an export, behind one set of calls."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard, overload

import numpy as np

from ppcommon.api.signatures import ExportCall
from ppcommon.errors import UserError
from ppcommon.export.options import ExportOptions
from ppcommon.files import PathLike
from ppcommon.inference.loading import Loaded
from ppcommon.inference.options import EvaluateOptions, LabelFormat, PredictFiles, PredictOptions
from ppcommon.inference.predict_job import predict_to_files
from ppcommon.inference.predicting import stream_for
from ppcommon.options import Given, checked, takes, with_known_keywords
from ppcommon.progress import log
from ppcommon.runtime.card import Card
from ppcommon.runtime.detections import Detections
from ppcommon.runtime.media.sources import expand
from ppcommon.runtime.prelabels.labelling import PreLabels
from ppcommon.runtime.streaming import Source, expand_lazily
from ppcommon.text import printable

if TYPE_CHECKING:
    from ppcommon.evaluation.scoring import Evaluation


def _is_one(source: object) -> TypeGuard[Source]:
    """Paths and arrays can be iterated too. An array of four axes holds several pictures."""
    if isinstance(source, np.ndarray):
        return source.ndim < 4 and source.dtype.kind not in "UO"
    return isinstance(source, str | bytes | os.PathLike) or not isinstance(source, Iterable)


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
    @overload
    def predict(
        self,
        source: PathLike | Iterable[PathLike],
        threshold: float | None = None,
        *,
        classes: Sequence[str] | str | None = None,
        agnostic: bool = False,
        tile: int | None = None,
        reconnect: float | None = None,
        labels: LabelFormat,
        every: int | None = None,
        out: PathLike | None = None,
    ) -> PreLabels: ...

    @with_known_keywords
    def predict(
        self,
        source: Source | Iterable[Any],
        threshold: float | None = None,
        *,
        classes: Sequence[str] | str | None = None,
        agnostic: bool = False,
        tile: int | None = None,
        reconnect: float | None = None,
        labels: LabelFormat | None = None,
        every: int | None = None,
        out: PathLike | None = None,
    ) -> Detections | list[Detections] | PreLabels:
        """Detections in a file, a URL, a PIL image or a BGR array; or a list of them for a list.

        `classes` keeps only those; `agnostic` gives each object one label; `tile` also looks at
        tiles of that many pixels, in place of the model's own, or at none if it is 0.

        With `labels`, it writes a data set to correct in `out`, from files, folders, globs,
        videos and URLs. `every` saves one frame in so many, and not those that show something new.
        """
        given = {"threshold": threshold, "classes": classes, "agnostic": agnostic, "tile": tile}
        options = checked(PredictOptions, given | {"reconnect": reconnect})
        if labels is not None:
            return self._prelabel(source, options, {"labels": labels, "every": every, "out": out})
        if out is not None or every is not None:
            raise UserError("`out` and `every` go with `labels`. `draw()` gives a drawn picture.")
        stream = stream_for(self, options, keep_pictures=False)
        if isinstance(source, list | tuple):
            return stream.listed(source)
        if _is_one(source):
            if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
                raise UserError(f"{source} is a folder. `stream` takes folders, globs and videos.")
            return stream.one(source)
        raise UserError(
            f"`predict` takes a picture or a list, not a {type(source).__name__}. "
            "`stream` takes any iterable."
        )

    def _prelabel(self, source: Any, options: PredictOptions, given: dict[str, Any]) -> PreLabels:
        """A source that cannot be read is logged, unless none can."""
        sources = [source] if _is_one(source) else list(source)
        if not sources or not all(isinstance(each, str | os.PathLike) for each in sources):
            raise UserError("Labels are written for files, folders, globs, videos and URLs.")
        files, read = checked(PredictFiles, given | {"sources": sources}), set()
        failures: list[UserError] = []
        written = predict_to_files(
            self, options, files, lambda found: read.add(found.source), failures.append
        )
        if failures and not read:
            raise failures[0]
        for error in failures:
            log.warning("%s", printable(str(error)))
        assert written is not None
        return written

    @with_known_keywords
    def stream(
        self,
        sources: Source | int | Iterable[Source | int],
        threshold: float | None = None,
        *,
        classes: Sequence[str] | str | None = None,
        agnostic: bool = False,
        tile: int | None = None,
        reconnect: float | None = None,
        on_error: Callable[[UserError], None] | None = None,
    ) -> Generator[Detections, None, None]:
        """Detections for pictures, folders, globs, videos, URLs and cameras, one at a time.

        `sources` is one of those, or any iterable of them. A live stream that is cut is tried
        again for `reconnect` seconds. With `on_error`, an unreadable source is passed to it, not
        raised. The other options are `predict`'s.
        """
        given = {"threshold": threshold, "classes": classes, "agnostic": agnostic, "tile": tile}
        options = checked(PredictOptions, given | {"reconnect": reconnect})
        stream = stream_for(self, options, keep_pictures=True)
        several: Any = [sources] if _is_one(sources) else sources
        if isinstance(several, Sequence) and all(isinstance(s, str | os.PathLike) for s in several):
            return stream.many(expand(several), on_error)
        # Reading ahead would hold back a live generator's results, and it may reuse its buffer.
        return replace(stream, workers=0).many(expand_lazily(several), on_error)

    @takes(EvaluateOptions)
    def evaluate(self, given: Given[EvaluateOptions]) -> "Evaluation":
        """Scores on pictures of a data set, or of a list of them, that the model did not train on."""
        from ppcommon.data.sets import read_sets
        from ppcommon.evaluation.job import evaluate

        call = given.options
        pipeline = self.looking(call.size, call.tile)
        sets = read_sets(call.data, call.images, call.classes, self.classes)
        return evaluate(
            *(pipeline, sets, call.split, self.threads),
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
