"""Choosing which children to score: a genetic algorithm that never leaves the budget."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.mutation import Mutation
from pymoo.core.problem import Problem
from pymoo.core.repair import Repair
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.ux import UniformCrossover

from picodet.nas.child import Child
from picodet.nas.supernet.space import Space
from ppcommon.arrays import Array

_GENERATIONS = 6
_MUTATED = 0.2  # the share of a child's choices
_WELL_SPENT = 0.85  # of the budget
_DRAWS = 100


@dataclass(frozen=True)
class Affordable:
    """The children of a space whose cost is within a limit, as genes."""

    space: Space
    cost: Callable[[Child], float]
    limit: float

    def cost_of(self, genes: Array) -> float:
        return self.cost(self.space.child(genes.tolist()))

    def shrunk(self, genes: Array, random: Generator) -> Array:
        genes = genes.copy()
        while self.cost_of(genes) > self.limit:
            genes[random.choice(np.flatnonzero(genes))] -= 1
        return genes

    def draw(self, random: Generator) -> Array:
        """At random, among those that use most of the budget if they are not too rare."""
        tried = []
        for _ in range(_DRAWS):
            genes = random.integers(self.space.counts)
            if _WELL_SPENT * self.limit <= (cost := self.cost_of(genes)) <= self.limit:
                return genes
            tried.append((abs(cost - self.limit), genes))
        return self.shrunk(min(tried, key=lambda pair: pair[0])[1], random)


def explore(
    allowed: Affordable,
    score: Callable[[list[Child]], list[float] | None],
    count: int,
    seed: int,
    strategy: str,
) -> None:
    """Ask `score` for the APs of `count` children, or until it has no more to give.

    The same answers bring the same questions.
    """
    space, random = allowed.space, np.random.default_rng(seed)
    size = count if strategy == "random" else min(count, max(4, count // _GENERATIONS))
    problem = Problem(n_var=len(space.counts), n_obj=1, xl=0, xu=np.array(space.counts) - 1)
    algorithm = GA(
        pop_size=size,
        sampling=np.array([allowed.draw(random) for _ in range(size)]),
        crossover=UniformCrossover(),
        mutation=_Step(),
        repair=_IntoBudget(allowed),
    )
    algorithm.setup(problem, termination=NoTermination(), seed=seed)
    while count > 0 and (population := algorithm.ask()) is not None:
        population = population[:count]
        aps = score([space.child(genes) for genes in population.get("X").astype(int).tolist()])
        if aps is None:
            break
        algorithm.tell(population.set("F", -np.array(aps)[:, None]))
        count -= len(population)


class _Step(Mutation):
    """Options are ordered, so a choice moves to one of its neighbours."""

    def _do(self, problem: Problem, X: Array, *_: Any, random_state: Generator, **__: Any) -> Array:
        steps = random_state.choice([-1, 1], X.shape) * (random_state.random(X.shape) < _MUTATED)
        return (X + steps).clip(problem.xl, problem.xu)


class _IntoBudget(Repair):
    def __init__(self, allowed: Affordable) -> None:
        super().__init__()
        self.allowed = allowed

    def _do(self, problem: Problem, X: Array, *, random_state: Generator, **_: Any) -> Array:
        return np.array([self.allowed.shrunk(genes, random_state) for genes in X.astype(int)])
