"""Which mistakes are made: the chance of each wrong label, given the true class.

It is read off the *anchors*, the rows that the models are surest of. A model's own mistakes thin out as it grows
surer, and wrong labels do not.
"""

from dataclasses import dataclass, replace

import numpy as np

from sortal.auditing.pairs import Pairs
from sortal.auditing.panel import Evidence
from sortal.auditing.sample import FOLD_SLOTS
from sortal.core import Array
from sortal.taxonomy import Taxonomy

_ANCHORS, _SUREST = 0.6, 0.25  # Shares of the rows that the models put in a class.
_UNSURE = 0.3  # The share of all rows that can be no anchors.
_ALIKE, _UNLIKE = 0.012, 0.003  # Of `likeness`.
_STEADY = 0.8
_PLAIN_LEAK, _MOST_OF_ONE_GROUP = 12, 0.6  # Of a leak's anchors: the number that proves it, and one group's share.
FEWEST_IN_CORE = 2.0


def related(tree: Taxonomy, first: Array, second: Array) -> Array:
    """Whether one node is the other or lies under it. A coarse label is not a wrong one."""
    if tree.depth == 1:
        return (first == second) & (first >= 0)  # type: ignore[no-any-return]
    return tree.contains(first, second) | tree.contains(second, first)


def likeness(evidence: Evidence, weights: Array) -> Pairs:
    """For two classes: how far the models lean to the second, on rows that they put in the first."""
    top, others = evidence.top, evidence.nodes[:, 1:]
    leaning = np.exp(0.7 * evidence.logs[:, 1:]) * weights[:, None]
    sums = Pairs.summed(np.broadcast_to(top[:, None], others.shape), others, leaning)
    return sums.with_values(sums.values / (np.bincount(top + 1, weights)[sums.first + 1] + 1))


@dataclass(frozen=True)
class Noise:
    """Errors are scattered (to any class, to classes by their size, or to a sibling), or leak from class to class.

    Arrays over nodes have a last entry for node -1.
    """

    rates: Array  # Of the three kinds of scattered error.
    targets: Array  # Kinds by nodes: the chance that such an error lands on the node.
    families: Array  # Each node's parent, from 1 up, or 0.
    leaks: Pairs  # From the true class to the given one: the rate among anchors, beyond the scattered errors.
    steady: Pairs  # The part of each that is put down to errors, and not to an overlap of the classes.
    proven: Pairs  # The leaks that an overlap of the two classes cannot explain. Only these are repaired.

    @classmethod
    def fit(cls, evidence: Evidence, weights: Array, tree: Taxonomy) -> "Noise":
        sizes = np.bincount(evidence.given, weights, len(tree) + 1)
        families, used = np.append(tree.parents + 1, 0), sizes > 0
        siblings = np.maximum(np.bincount(families, used)[families] - 1, 1)
        targets = np.stack([used / max(used.sum() - 1, 1), sizes / sizes.sum(), used / siblings * (families > 0)])
        noise = cls(np.zeros(3), targets, families, Pairs.empty(), Pairs.empty(), Pairs.empty())
        ranks, differs = _ranks(evidence, weights), ~related(tree, evidence.top, evidence.given)
        noise = replace(noise, rates=noise._scattered_rates(evidence, differs, weights * (ranks < _ANCHORS)))
        return noise._with_leaks(evidence, differs, weights, ranks)

    def scattered(self, true: Array, given: Array) -> Array:
        """The chance that a row of the true class gets this wrong label by a scattered error."""
        is_sibling = self.families[true] == self.families[given]
        chances: Array = self._anywhere[given] + self.rates[2] * self.targets[2][given] * is_sibling
        return chances

    def inflow(self, sizes: Array) -> Array:
        """The rows that scattered errors bring to each class, given the rows that each has."""
        kin = np.bincount(self.families, sizes)[self.families] - sizes
        rows: Array = self._anywhere * (sizes.sum() - sizes) + self.rates[2] * self.targets[2] * kin
        return rows

    def planted(self, true: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """A wrong label for each row, and how often rows of its class get one. A few draws give the true label."""
        size, first, own_families = len(self.families), self.leaks.first, self.families[true]
        by_family = np.argsort(self.families, kind="stable")
        rates = [
            np.full(len(true), self._anywhere.sum()),
            self.rates[2] * np.bincount(self.families, self.targets[2])[own_families],
            np.bincount(first, self.leaks.values, size)[true],
        ]
        bounds, draws = np.cumsum(rates, axis=0), random.random(len(true))
        choices = (
            _drawn(np.zeros(size), self._anywhere, np.zeros(len(true)), draws),
            by_family[_drawn(self.families[by_family], self.targets[2][by_family], own_families, draws)],
            np.append(self.leaks.second, 0)[_drawn(first, self.leaks.values, true, draws)],
        )
        kinds = (random.random(len(true)) * bounds[-1] > bounds).sum(0)
        return np.choose(kinds, choices).clip(max=size - 2).astype(np.int32), bounds[-1]

    @property
    def _anywhere(self) -> Array:
        return self.rates[0] * self.targets[0] + self.rates[1] * self.targets[1]  # type: ignore[no-any-return]

    def _scattered_rates(self, evidence: Evidence, differs: Array, anchors: Array) -> Array:
        """Share out the anchors' errors by EM, among the three kinds and leaks that other rows bear out."""
        true, wrong, weights = (column[differs & (anchors > 0)] for column in (evidence.top, evidence.given, anchors))
        alike = Pairs.summed(true, wrong, weights)(true, wrong) - weights
        kinds = np.vstack([self.targets[:, wrong], alike.clip(0) / (np.bincount(true, weights)[true] - weights + 1)])
        kinds[2] *= self.families[true] == self.families[wrong]
        shares = np.full(4, 0.25)
        for _ in range(30):
            beliefs = kinds * shares[:, None]
            shares = (beliefs / beliefs.sum(0) * weights).sum(1) + 0.5
            shares /= shares.sum()
        rates: Array = shares[:3] * (weights.sum() + 0.5) / (anchors.sum() + 10)
        return rates

    def _with_leaks(self, evidence: Evidence, differs: Array, weights: Array, ranks: Array) -> "Noise":
        top, given, size = evidence.top, evidence.given, len(self.families)
        erring = differs & (ranks < _ANCHORS)
        heaviest = Pairs.largest(top[erring], given[erring], weights[erring])
        true, wrong = heaviest.first, heaviest.second

        def counted(band: Array) -> tuple[Array, Array]:
            """For each pair, the band's rows that have it, and all those that the models put in its true class."""
            hits = Pairs.summed(*(column[differs & band] for column in (top, given, weights)))
            return hits(true, wrong), np.bincount(top + 1, weights * band, size)[true + 1]

        (hits, anchors), (surest_hits, surest), (unsure_hits, unsure) = map(
            counted, (ranks < _ANCHORS, ranks < _SUREST, ranks >= _ANCHORS)
        )
        by_chance = self.scattered(true, wrong) * anchors
        excess = hits - heaviest.values - 1.5 * by_chance - 3 * np.sqrt(by_chance)  # No text makes its own leak.
        rates = np.minimum(excess / (anchors + 5), (surest_hits + 0.7 * np.sqrt(surest_hits + 1)) / (surest + 1))
        steadiness = ((hits + 1.5 * np.sqrt(hits)) / anchors * (unsure + 1) / (unsure_hits + 1e-9)).clip(max=1)

        # A leak is proven if the class that takes it has rows of its own, and they are unlike the other class's.
        cores, alike = np.bincount(given, weights * ~differs, size), likeness(evidence, weights * ~differs)(wrong, true)
        proven = (alike <= _ALIKE) & (cores[wrong] >= FEWEST_IN_CORE) & (steadiness > _STEADY)
        by_slot = Pairs.summed(top[erring], (given * FOLD_SLOTS + evidence.slots)[erring], weights[erring])
        of_one_group = Pairs.largest(by_slot.first, by_slot.second // FOLD_SLOTS, by_slot.values).values
        proven &= of_one_group <= _MOST_OF_ONE_GROUP * hits  # One buyer's habit may be right for what it buys.
        rows = rates.clip(0) * (anchors + unsure)
        if rows[proven].sum() < 1.5 * rows[~proven].sum():  # Where overlaps abound, some pass that test by luck.
            proven &= (hits >= _PLAIN_LEAK) & (alike <= _UNLIKE)
        # An unproven leak is the likelier to be errors, the more of all the trouble comes from leaks.
        credit = rows.sum() / (rows.sum() + self.rates.sum() * weights.sum())
        leaks, steady, safe = (
            heaviest.with_values(rates * share) for share in (1, np.where(proven, 1, credit * steadiness), proven)
        )
        return replace(self, leaks=leaks, steady=steady, proven=safe)


def _ranks(evidence: Evidence, weights: Array) -> Array:
    """Each row's place, from 0 for the surest to 1, among the rows that the models put in the same class."""
    top, lead = evidence.top, evidence.logs[:, 0] - evidence.logs[:, 1]
    order = np.lexsort((-lead, top))
    first, end = (np.searchsorted(top[order], top[order], side) for side in ("left", "right"))
    ranks = np.empty(len(top))
    ranks[order] = (np.arange(len(top)) - first + 0.5) / (end - first)
    return np.where((top >= 0) & (weights > 0) & (lead >= np.quantile(lead, _UNSURE)), ranks, 1)


def _drawn(owners: Array, weights: Array, wanted: Array, draws: Array) -> Array:
    """For each wanted owner, the place of one of its items, drawn by weight. The owners are sorted."""
    sums = np.append(0, np.cumsum(weights))
    low, high = sums[np.searchsorted(owners, wanted)], sums[np.searchsorted(owners, wanted, "right")]
    places: Array = np.searchsorted(sums, low + draws * (high - low), "right") - 1
    return places.clip(0, max(len(owners) - 1, 0))
