"""`--max-drop`: the cheapest model that holds an AP."""

import math
from typing import TYPE_CHECKING

from picodet.nas.candidates import Candidate
from ppcommon.progress import log

if TYPE_CHECKING:
    from picodet.nas.pruned.method import PrunedSearch

_RUNG, _MOST_RUNGS = 0.75, 8  # each try's share of the cost of the one before
_CANDIDATES = 2  # on a rung after the first


def cheapest(search: "PrunedSearch", start: Candidate, drop: float, count: int) -> Candidate:
    """From half the cost: cheaper, rung by rung, while the AP holds; or dearer until it does."""
    parts, costs = search.parts, search.parts.costs
    most = min(costs.limit if parts.stages.settings.budget else math.inf, costs.of_start)
    limit = min(most, costs.of_start / 2)
    chosen = search.worth_a_trial(search.parent, limit, count)
    parts.stages.clock.begin("rungs")
    if search.flattered:  # a trial forgets those pictures as far as the children's do
        start = search.trial(start, among=8)

    def cost(candidate: Candidate) -> float:
        return candidate.cost(costs.measure)

    def passing(chosen: list[Candidate], later: int) -> Candidate | None:
        tried = search.tried(chosen, later)
        held = [each for each in tried if each.latest_ap >= start.latest_ap - drop]
        # Those within a tenth of each other's cost differ by rounding, so the best is taken.
        return next((each for each in held if cost(each) < 1.1 * min(map(cost, held))), None)

    if not (best := passing(chosen, later=4)):
        while not best and limit < min(most, _RUNG * costs.of_start):
            limit = min(most, limit / _RUNG)
            best = passing(search.worth_a_trial(search.parent, limit, _CANDIDATES), later=1)
        return best or start
    for _ in range(_MOST_RUNGS):
        if parts.out_of_time():
            log.info("There is no time to try cheaper models.")
            break
        chosen = search.worth_a_trial(search.weights_of(best), _RUNG * cost(best), _CANDIDATES)
        if not (cheaper := passing(chosen, later=3)):
            break
        best = cheaper
    return best
