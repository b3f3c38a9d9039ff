"""What the search is worth: its latency table on unseen children, and its winner beside simpler choices."""

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

import picodet
from picodet.nas.latency.predictor import LatencyPredictor
from picodet.nas.latency.probes import layout_for, spread_over, write_probes
from picodet.nas.latency.table import TABLE
from picodet.nas.scoring import Scorer
from picodet.nas.search import with_choosing_pictures
from picodet.nas.settings import SearchSettings
from picodet.nas.space import Child
from picodet.nas.supernet.layout import Layout
from ppcommon.files import write_json
from ppcommon.text import read_json
from ppcommon.training.job import detection_job
from ppcommon.training.run_folder import holds_run
from ppcommon.weights.checkpoint import read_checkpoint, save_checkpoint

UNSEEN = 20


def table_error(layout: Layout) -> None:
    """Both sets are timed in one go, so that the machine's drift is no part of the error."""
    random, seen = np.random.default_rng(1), spread_over(layout.space)
    unseen = [Child.of(layout.space.base), *(layout.space.draw(random) for _ in range(UNSEEN - 1))]
    with tempfile.TemporaryDirectory() as scratch:
        for format_name in ("onnx", "ncnn"):
            write_probes(layout, seen + unseen, Path(scratch, format_name), format_name)
            table = picodet.latency(Path(scratch, format_name))
            tested = [table.probes.pop() for _ in unseen]
            predict = LatencyPredictor(layout, table)
            errors = [abs(predict(probe.child) / (probe.ms or 0) - 1) for probe in tested]
            print(f"{table}: mean error {np.mean(errors):.1%}, worst {max(errors):.1%}", flush=True)


def compare(layout: Layout, data: Path, table: Path, out: Path, options: dict[str, Any]) -> None:
    """At half of PicoDet-S's latency. Every model but the last starts from the search's own stages."""
    space, predict = layout.space, LatencyPredictor(layout, TABLE.read(table))
    base = Child.of(space.base)
    limit = round(predict(base) / 2, 2)

    def report(title: str, child: Child, ap: float) -> None:
        print(f"{title:16} {100 * ap:5.1f} AP  {predict(child):5.2f} ms  {child}", flush=True)

    def tune(title: str, child: Child, weights: Path) -> None:
        settings: dict[str, Any] = options | {
            "weights": weights,
            "size": child.size,
            "out": out / title,
            "resume": holds_run(out / title),
        }
        report(title, child, picodet.train(data, **settings).ap)

    search: dict[str, Any] = options | {"budget": f"{limit}ms", "latency": table}
    found = picodet.search(
        data, **search, out=out / "searched", resume=holds_run(out / "searched", "search.json")
    )
    report("searched", found.winner.child, found.run.ap)

    if not (out / "random").exists():  # the same supernet, and as many candidates
        shutil.copytree(out / "searched", out / "random", ignore=shutil.ignore_patterns("finetune"))
        write_json(out / "random/candidates.json", [])
        stored = read_json(out / "random/search.json", dict)
        write_json(out / "random/search.json", stored | {"strategy": "random"})
    found = picodet.search(data, **search, strategy="random", out=out / "random", resume=True)
    report("random", found.winner.child, found.run.ap)

    # Every choice at the same point of its range.
    steps = (np.rint(share * (np.array(space.counts) - 1)) for share in np.linspace(1, 0, 41))
    uniform = next(
        c for genes in steps if predict(c := space.child(genes.astype(int).tolist())) <= limit
    )
    settings = msgspec.convert(read_json(out / "searched/search.json", dict), SearchSettings)
    job = with_choosing_pictures(
        detection_job(picodet.FAMILY, data, settings, None, choose_input=False), settings.seed
    )
    supernet = read_checkpoint(out / "searched/supernet/last.safetensors", picodet.FAMILY)
    save_checkpoint(Scorer(job, layout, supernet, 1).extract(uniform), out / "uniform.safetensors")
    tune("uniform", uniform, out / "uniform.safetensors")

    shrunk = (Child(base.ratios, base.width, base.depth, size) for size in space.choices[-1][::-1])
    smaller = next(child for child in shrunk if predict(child) <= limit)
    tune("smaller-input", smaller, out / "searched/detector/best.safetensors")
    tune("picodet-s-320", base, options["weights"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--latency", type=Path, help="a table; without one, tables are tested")
    parser.add_argument("--weights", type=Path, help="PicoDet-S 320's official weights")
    parser.add_argument("--out", type=Path, default=Path("runs/search-bench"))
    for name in ("--epochs", "--seed", "--threads"):
        parser.add_argument(name, type=int)
    given = vars(parser.parse_args())
    data_set, latency, folder = (given.pop(key) for key in ("data", "latency", "out"))
    if latency:
        compare(
            layout_for(data_set, SearchSettings()),
            data_set,
            latency,
            folder,
            given,
        )
    else:
        table_error(layout_for(data_set, SearchSettings()))
