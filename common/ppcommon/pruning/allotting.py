"""Widths within a cost: again and again, the cut that does the least harm for what it saves."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from numpy.random import Generator

from ppcommon.pruning.ranking import Ranking
from ppcommon.pruning.wiring import Channel, Convolution, Wiring

Widths = dict[str, int]
Parts = list[tuple[str | None, float]]
Price = Callable[[Convolution, int, int], float]  # of a layer with so many inputs and outputs
_SLACK = 0.01  # of the wanted cost
_DRAWN_AWAY = 0.05


class Pricing:
    """The cost of a model's convolutions at other widths, without building it."""

    def __init__(self, wiring: Wiring, price: Price) -> None:
        self.wiring = wiring
        self.full = {group: wiring.sizes[group] for group in wiring.groups}
        self._layers = [
            (each, self._parts(each.inputs), self._parts(each.outputs))
            for each in wiring.convolutions.values()
        ]
        # A depthwise layer goes with the next that mixes channels, which is what reads it.
        self._needs: list[Parts] = []
        reader = self._layers[-1][2]
        for each, _, outputs in reversed(self._layers):
            reader = outputs if each.mixes else reader
            self._needs.insert(0, reader if each.depthwise else outputs)
        self._makers_read = {
            name: {channel.maker for channel in each.inputs}
            for name, each in wiring.convolutions.items()
        }
        self._price = cache(lambda name, *counts: price(wiring.convolutions[name], *counts))

    def __call__(self, widths: Widths) -> float:
        return sum(
            self._price(each.name, count, _count(outputs, widths))
            for (each, inputs, outputs), needed in zip(self._layers, self._needs, strict=True)
            if (count := _count(inputs, widths)) and _count(needed, widths)
        )

    def without(self, group: str, widths: Widths) -> Widths | None:
        """Also without all that then has no input or no reader. None if the model needs it."""
        widths = widths | {group: 0}
        for each, inputs, outputs in self._layers:
            if not _count(inputs, widths) and _count(outputs, widths) and not each.on_means:
                if each.name not in widths or len(self.wiring.groups[each.name]) > 1:
                    return None
                widths[each.name] = 0
        needed: set[str] = set()
        for each, _, outputs in reversed(self._layers):
            maker = each.outputs[0].maker
            is_end = self.wiring.group_of.get(maker) in self.wiring.fixed
            if each.mixes and _count(outputs, widths) and (is_end or maker in needed):
                needed |= self._makers_read[each.name]
        makers = self.wiring.groups
        return {name: 0 if needed.isdisjoint(makers[name]) else widths[name] for name in widths}

    def _parts(self, channels: list[Channel]) -> Parts:
        """Their number, as a multiple of each group's width, and a constant under None."""
        groups = Counter(self.wiring.group_of.get(each.maker) for each in channels)
        return [
            (group, count / self.full[group]) if group in self.full else (None, count)
            for group, count in groups.items()
        ]


def _count(parts: Parts, widths: Widths) -> int:
    return round(sum(factor * (widths[group] if group else 1) for group, factor in parts))


def narrower(
    pricing: Pricing, ranked: Mapping[str, Ranking], block: int, wanted: float = 0.0
) -> Iterator[Widths]:
    """Ever cheaper widths, from the whole model down to one with nothing left to cut.

    A cut gets no credit for going below the `wanted` cost, or the last might take a whole stage.
    """
    widths = pricing.full

    def best_cut(group: str) -> tuple[float, str, Widths] | None:
        cost, ranking, full = pricing(widths), ranked[group], pricing.full[group]
        useful, harm = max(cost - wanted, _SLACK * wanted), ranking.harm(widths[group] / full)
        cuts = [
            ((ranking.harm(cut[group] / full) - harm) / min(saved, useful), cut)
            for cut in _cuts(pricing, group, widths, block)
            if (saved := cost - pricing(cut)) > 0
        ]
        ratio, cut = min(cuts, key=lambda pair: pair[0], default=(0, None))
        return (ratio, group, cut) if cut else None

    yield widths
    queue = [(0.0, group) for group in sorted(widths)]
    while queue:
        # Other cuts mostly lessen what this one saves, so its old place is a bound.
        if found := best_cut(heapq.heappop(queue)[1]):
            ratio, group, cut = found
            if not queue or ratio <= queue[0][0]:
                widths = cut
                yield widths
            heapq.heappush(queue, (ratio, group))


def narrowest(wiring: Wiring, block: int) -> Widths:
    """With every branch still there."""
    return {name: min(wiring.sizes[name], _step(wiring, name, block)) for name in wiring.groups}


def drawn_widths(wiring: Wiring, block: int, random: Generator) -> Widths:
    """At random, around a share that is itself drawn. A few branches may go."""
    pricing, typical, widths = Pricing(wiring, lambda *_: 0), random.uniform(0.25, 1), {}
    for group, full in pricing.full.items():
        step, wanted = _step(wiring, group, block), full * typical * random.uniform(0.6, 1.4)
        widths[group] = min(full, step * math.ceil(wanted / step))
    for group in pricing.full:
        if random.random() < _DRAWN_AWAY:
            widths = pricing.without(group, widths) or widths
    return widths


def _cuts(pricing: Pricing, group: str, widths: Widths, block: int) -> Iterator[Widths]:
    """The next two widths, since a kernel's tile may make one step save nothing."""
    step = _step(pricing.wiring, group, block)
    for width in range((widths[group] - 1) // step * step, -1, -step)[:2]:
        if cut := widths | {group: width} if width else pricing.without(group, widths):
            yield cut


def _step(wiring: Wiring, group: str, block: int) -> int:
    return block * min(2, len(wiring.groups[group]))  # a shuffled stage is halved
