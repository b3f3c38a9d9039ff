"""Writing an export: into a scratch folder first, and into place only once it is verified."""

import importlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from ppcommon.errors import UserError, require, suggestion
from ppcommon.export.graph import Graph
from ppcommon.export.options import ExportOptions
from ppcommon.export.verify import Reference
from ppcommon.files import mark_as_output, write_json
from ppcommon.runtime.exports import FORMATS, ExportedNetwork, manifest_path, open_export
from ppcommon.runtime.manifest import File, Input, Manifest
from ppcommon.runtime.pipeline import Pipeline
from ppcommon.threads import cores


@dataclass(frozen=True)
class Staged:
    """An export that has passed its comparison, and is not yet where anyone would find it."""

    path: Path
    network: ExportedNetwork
    folder: Path

    @property
    def pipeline(self) -> Pipeline:
        manifest = self.network.manifest
        return Pipeline(manifest.card, self.network, manifest.nms_inside)

    def publish(self) -> Path:
        mark_as_output(self.folder)
        manifest = manifest_path(self.path)
        for file in sorted(self.path.parent.iterdir(), key=lambda file: file == manifest):
            file.replace(self.folder / file.name)
        return self.folder / self.path.name


def writer_for(name: str, options: ExportOptions) -> ModuleType:
    if name not in FORMATS:
        raise UserError(f"There is no export format '{name}'. {suggestion(name, FORMATS)}")
    require("export", "onnx")
    writer = importlib.import_module(f"ppcommon.export.formats.{name}")
    if options.precision not in writer.PRECISIONS:
        raise UserError(
            f"{name} exports come in {' or '.join(writer.PRECISIONS)}, not {options.precision}."
        )
    if (options.batch != 1 and not writer.ANY_BATCH) or (options.nms and not writer.HAS_NMS):
        raise UserError(f"{name} has neither batches nor our NMS. Leave out --batch and --nms.")
    return writer


@contextmanager
def staged(
    graph: Graph, source: Pipeline, format_name: str, options: ExportOptions, folder: Path
) -> Iterator[Staged]:
    """Write `graph`, run the file, and compare it with `source`."""
    writer, kind = writer_for(format_name, options), FORMATS[format_name]
    reference = Reference.of(source, options)
    manifest = Manifest(
        format_name,
        options.precision,
        writer.converter(),
        options.arch if format_name == "lite" else "any processor",
        source.card,
        Input(kind.layout, kind.type, options.batch),
        options.nms,
        reference.self_tests[0],
    )
    folder.parent.mkdir(parents=True, exist_ok=True)
    # On the same file system as its destination, so that publishing is a rename.
    with tempfile.TemporaryDirectory(
        prefix=".export-", dir=folder if folder.is_dir() else folder.parent
    ) as scratch:
        path = Path(scratch) / f"model{kind.suffix}"
        writer.write(graph, manifest, path)
        files = {"".join(file.suffixes): File.of(file) for file in sorted(path.parent.iterdir())}
        write_json(manifest_path(path), replace(manifest, files=files))
        try:
            network = open_export(path, cores())
        except UserError as error:
            raise UserError(
                f"The export does not run as its checkpoint does, and was not written: {error}"
            ) from None
        if fault := reference.fault(network):
            raise UserError(
                f"The export does not match its checkpoint, and was not written: {fault}."
            )
        yield Staged(path, network, folder)
