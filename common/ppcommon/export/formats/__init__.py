"""Export formats, each a module of this package with:

- `write(graph, manifest, path)`, which writes `path` and its companions;
- `converter()`, the name and version of what did so;
- `PRECISIONS`, `ANY_BATCH` and `HAS_NMS`, which say what the format allows.

Their file names and runtimes are in `ppcommon.runtime.exports`.
"""
