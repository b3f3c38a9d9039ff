"""Writing an export: into a scratch folder first, and into place only once it is verified."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ppcommon.errors import UserError
from ppcommon.export.options import ExportOptions
from ppcommon.export.publishing import publish
from ppcommon.export.targets import Target
from ppcommon.export.verify import Reference
from ppcommon.files import write_json
from ppcommon.graph.graph import Graph
from ppcommon.runtime.exports import FORMATS, ExportedNetwork, manifest_path, open_export
from ppcommon.runtime.manifest import File, Input, Manifest
from ppcommon.runtime.pipeline import Pipeline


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

    def publish(self, model: str) -> Path:
        """`model` is the fingerprint of what was exported."""
        return publish(self.path, self.folder, self.network.manifest.format, model)


@contextmanager
def staged(
    graph: Graph,
    source: Pipeline,
    target: Target,
    options: ExportOptions,
    folder: Path,
    threads: int = 1,
) -> Iterator[Staged]:
    """Write `graph`, which `target` has lowered, run the file, and compare it with `source`."""
    kind, reference = FORMATS[target.format], Reference.of(source, options)
    manifest = Manifest(
        target.format,
        target.precision,
        target.converter(),
        options.arch if target.for_one_arch else "any processor",
        source.card,
        Input(kind.layout, kind.type, options.batch),
        options.nms,
        reference.self_tests[0],
        decoding=graph.decoding,
    )
    folder.parent.mkdir(parents=True, exist_ok=True)
    # On the same file system as its destination, so that publishing is a rename.
    with tempfile.TemporaryDirectory(
        prefix=".export-", dir=folder if folder.is_dir() else folder.parent
    ) as scratch:
        path = Path(scratch) / f"model{kind.suffix}"
        target.write(graph, manifest, path)
        files = {"".join(file.suffixes): File.of(file) for file in sorted(path.parent.iterdir())}
        write_json(manifest_path(path), replace(manifest, files=files).as_tree())
        try:
            network = open_export(path, threads)
        except UserError as error:
            raise UserError(
                f"The export does not run as its checkpoint does, and was not written: {error}"
            ) from None
        if fault := reference.fault(network):
            raise UserError(
                f"The export does not match its checkpoint, and was not written: {fault}."
            )
        yield Staged(path, network, folder)
