"""Widths within a cost: again and again, the cut that does the least harm for what it saves."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from ppcommon.pruning.ranking import Ranking
from ppcommon.pruning.wiring import Channel, Convolution, Wiring

Widths = dict[str, int]
Price = Callable[[Convolution, int, int], float]  # of a layer with so many inputs and outputs


class Pricing:
    """The cost of a model's convolutions at other widths, without building it."""

    def __init__(self, wiring: Wiring, price: Price) -> None:
        self.wiring = wiring
        self.full = {group: wiring.sizes[group] for group in wiring.groups}
        self._layers = [
            (each, self._parts(each.inputs), self._parts(each.outputs))
            for each in wiring.convolutions.values()
        ]
        self._makers_read = {
            name: {channel.maker for channel in each.inputs}
            for name, each in wiring.convolutions.items()
        }
        self._price = cache(lambda name, *counts: price(wiring.convolutions[name], *counts))

    def __call__(self, widths: Widths) -> float:
        return sum(
            self._price(each.name, _count(inputs, widths), count)
            for each, inputs, outputs in self._layers
            if (count := _count(outputs, widths)) and _count(inputs, widths)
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

    def _parts(self, channels: list[Channel]) -> list[tuple[str | None, float]]:
        """Their number, as a multiple of each group's width, and a constant under None."""
        groups = Counter(self.wiring.group_of.get(each.maker) for each in channels)
        return [
            (group, count / self.full[group]) if group in self.full else (None, count)
            for group, count in groups.items()
        ]


def _count(parts: list[tuple[str | None, float]], widths: Widths) -> int:
    return round(sum(factor * (widths[group] if group else 1) for group, factor in parts))


def narrower(pricing: Pricing, ranked: Mapping[str, Ranking], block: int) -> Iterator[Widths]:
    """Ever cheaper widths, from the whole model down to one with nothing left to cut."""
    widths = pricing.full

    def best_cut(group: str) -> tuple[float, str, Widths] | None:
        cost, ranking, full = pricing(widths), ranked[group], pricing.full[group]
        cuts = [
            ((ranking.harm(cut[group] / full) - ranking.harm(widths[group] / full)) / saved, cut)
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


def _cuts(pricing: Pricing, group: str, widths: Widths, block: int) -> Iterator[Widths]:
    """The next two widths, since a kernel's tile may make one step save nothing."""
    step = block * min(2, len(pricing.wiring.groups[group]))  # a shuffled stage is halved
    for width in range((widths[group] - 1) // step * step, -1, -step)[:2]:
        if cut := widths | {group: width} if width else pricing.without(group, widths):
            yield cut
