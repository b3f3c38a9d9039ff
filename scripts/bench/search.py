"""What a search is worth, beside plain shrinking, and what each of its parts gives.

    python scripts/bench/search.py DATA... --out FOLDER [--seeds 0 1] [--budgets 2x 3x]
        [--also shrinking taught ranking far]

Each run gets one thread. The same command goes on after a stop, and repeats no finished run.
"""

import argparse
import json
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean
from typing import Any

from accuracy import half_size_ap
from scipy.stats import spearmanr

import picodet
from picodet.nas.candidates import CANDIDATES, Candidate
from ppcommon.files import write_json
from ppcommon.training.run_folder import holds_run
from ppcommon.weights.checkpoint import read_checkpoint, save_checkpoint

Figures = dict[str, float]
STUDIES = ("shrinking", "taught", "ranking", "far")


def once(path: Path, work: Callable[[], Figures]) -> Figures:
    """The CPU seconds are those of the last sitting."""
    if not path.exists():
        began = time.process_time()
        write_json(path, work() | {"CPU seconds": time.process_time() - began})
    return json.loads(path.read_text())


@dataclass(frozen=True)
class Case:
    data: Path
    seed: int
    budget: str
    home: Path  # of this data set and seed
    options: dict[str, Any]

    @property
    def folder(self) -> Path:
        return self.home / self.budget

    def searched(self) -> Figures:
        """The budgets share the first stage, which does not depend on them."""
        done = [each.parent / "detector" for each in self.home.glob("*/candidates.json")]
        if done and not self.folder.exists():
            shutil.copytree(done[0], self.folder / "detector")
        found = picodet.search(
            self.data,
            self.budget,
            out=self.folder,
            resume=holds_run(self.folder, "search.json"),
            seed=self.seed,
            threads=1,
            **self.options,
        )
        winner = found.winner
        return {
            "AP": 100 * found.run.ap,
            "starting model's AP": 100 * (found.start_ap or 0),
            "predicted cost": (winner.instructions or 0) / found.report.start,
            "fine-tuning seconds": sum(epoch.seconds for epoch in found.run.history),
        }

    def shrinking(self) -> Figures:
        """Plain shrinking, fine-tuned as if it had won."""
        number, shrunk = self._candidate(lambda each: each.role == "shrunk")
        if shrunk.chosen:
            return {"AP": json.loads((self.home / f"{self.budget}.json").read_text())["AP"]}
        return self._tuned("shrinking", f"trials/{number}/last")

    def taught(self) -> Figures:
        """The winner, fine-tuned with the starting model as its teacher, at the winner's input."""
        number, winner = self._candidate(lambda each: each.chosen)
        start = read_checkpoint(self.folder / "candidates/1.safetensors", picodet.FAMILY)
        config = replace(start.config, size=winner.child.size)
        save_checkpoint(replace(start, config=config), teacher := self.home / "teacher.safetensors")
        return self._tuned("taught", f"trials/{number}/last", teacher=teacher)

    def ranking(self) -> Figures:
        """Spearman's correlations with a dozen children's AP after a quarter of a fine-tuning."""
        epochs = len((self.folder / "finetune/history.csv").read_text().splitlines()) // 4
        scored, trained = [], []
        for number, each in enumerate(CANDIDATES.read(self.folder / "candidates.json")[:13], 1):
            if each.role != "start":
                tuned = self._tuned(f"ranking-{number}", f"candidates/{number}", epochs=epochs)
                scored.append(replace(each, trained_AP=None))
                trained.append(tuned["AP"])
                print(f"  {100 * each.AP:.1f} → {trained[-1]:.1f}: {each.child}", flush=True)
        return {
            "children": len(trained),
            "inherited": float(spearmanr([each.AP for each in scored], trained)[0]),
            "expected": float(spearmanr([each.expected_ap for each in scored], trained)[0]),
        }

    def far(self) -> Figures:
        """AP with the validation pictures at half size, which the search never scores."""
        figures = {}
        for title, name in (("AP", "best"), ("starting model's AP", "candidates/1")):
            detector = picodet.load(self.folder / f"{name}.safetensors", threads=1)
            figures[title] = 100 * half_size_ap(detector, detector.evaluate(self.data).split)
        return figures

    def _candidate(self, wanted: Callable[[Candidate], bool]) -> tuple[int, Candidate]:
        numbered = enumerate(CANDIDATES.read(self.folder / "candidates.json"), 1)
        return next((number, each) for number, each in numbered if wanted(each))

    def _tuned(self, name: str, start: str, **changes: Any) -> Figures:
        out = self.home / f"{self.budget}-{name}"
        changes.setdefault("epochs", self.options.get("epochs"))
        run = picodet.train(
            self.data,
            weights=self.folder / f"{start}.safetensors",
            out=out,
            resume=holds_run(out),
            seed=self.seed,
            threads=1,
            **changes,
        )
        return {"AP": 100 * run.ap, "fine-tuning seconds": sum(e.seconds for e in run.history)}


def show(title: str, figures: Figures) -> None:
    print(
        f"{title}:", ", ".join(f"{key} {value:.4g}" for key, value in figures.items()), flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--budgets", nargs="+", default=["2x"])
    parser.add_argument("--also", nargs="+", choices=STUDIES, default=[])
    parser.add_argument("--target", default="lite-fp16")
    parser.add_argument("--weights", help="default: the official ones")
    parser.add_argument("--options", type=json.loads, default={}, help="search's, as JSON")
    given = parser.parse_args()
    options = {"weights": given.weights, "target": given.target} | given.options

    for budget in given.budgets:
        cases = [
            Case(data, seed, budget, given.out / f"{data.name}-{seed}", options)
            for seed in given.seeds
            for data in given.data
        ]
        for study in ("searched", *given.also):
            name, results = budget if study == "searched" else f"{budget}-{study}", []
            for case in cases:
                results.append(once(case.home / f"{name}.json", getattr(case, study)))
                show(f"{name}, {case.data.name}, seed {case.seed}", results[-1])
            keys = [key for key in results[0] if all(key in each for each in results)]
            show(f"{name}, mean", {key: mean(each[key] for each in results) for key in keys})


if __name__ == "__main__":
    main()
