"""From evidence to probabilities, by comparing the real labels with decoys: labels planted to be wrong.

Real labels are a mix of right and wrong ones. So the odds that a label is real and not a decoy are a floor (the wrong
ones, which look like decoys) plus a term that grows with the evidence for it. P(wrong) is the floor's share.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sortal.auditing.curves import chance, fitted, logistic, weighed
from sortal.auditing.noise import Noise, likeness, related
from sortal.auditing.pairs import Pairs
from sortal.auditing.panel import Evidence, Panel
from sortal.core import Array
from sortal.taxonomy import Taxonomy

_MOST_REAL, _FEWEST_DECOYS = 60_000, 20_000
_USUAL_SHARPNESS, _USUAL_HESITATION = 0.8, 0.06
# The slopes of the first terms in `Odds._terms` where there are too few rows to learn them; the others' are zero.
_USUAL, _USUAL_RIVAL = (0.0, 4.5, -4.0), (-0.5, 1.0, 1.5)
_HIGHEST_FLOOR = 1.3  # What unproven leaks have beyond this is the overlap of their classes.
_FLATLY, _LEAST_WRONG_IF_DENIED, _BOOSTS = 0.9, 0.35, np.geomspace(1, 64, 13)
_TRUST, _TRUST_IN_ZERO = 1.0, 10.0  # The minor terms would learn a small table's few errors by heart.
_SHARPEST, _SLACK = 4.0, 1.0  # The slack is a log likelihood.
_LEAST_FLOOR = 0.5
_ONE_ROW = 0.3  # The likeness that one wrong label teaches, times the rows of its true class.
Rescore = Callable[[Array, Array], Evidence]  # The evidence for some of the rows, were they to have other labels.


class Beliefs(NamedTuple):
    wrong: Array  # The probability that the given label is wrong.
    proven: Array  # The part of it that no overlap of classes can explain.
    rivals: Array  # The likeliest other node, or -1.
    recovered: Array  # The probability that the rival is right, if the label is wrong.

    @property
    def sureness(self) -> Array:
        """The probability that a repair is right, counting only proven errors."""
        return self.proven * self.recovered


class _Terms(NamedTuple):
    inputs: Array
    rivals: Array
    rival_inputs: Array
    leaking: Array  # The shares of the chance of this mistake that come from all leaks, steady ones and proven ones.


@dataclass(frozen=True)
class Odds:
    tree: Taxonomy
    noise: Noise
    support: Array
    cores: Array  # Folds by nodes: the rows in other folds that have this label and are put there by the models.
    likeness: Pairs
    suggestible: Array
    sharpness: float  # Multiplies the models' log probabilities.
    slopes: Array
    floors: Array  # For scattered errors and for leaks: the real ones for each that the anchors led us to expect.
    rival_slopes: Array
    boost: float = 1.0  # Multiplies the odds of a wrong label, for errors that the anchors cannot show.

    @classmethod
    def fit(
        cls, evidence: Evidence, weights: Array, even: int, rescore: Rescore, panel: Panel, tree: Taxonomy, seed: int
    ) -> "Odds":
        """Learn from rows in random order, of which the first `even` were drawn with no regard to their class."""
        agreed = weights * related(tree, evidence.top, evidence.given)
        cores = np.zeros(panel.support.shape)
        np.add.at(cores, (evidence.folds, evidence.given), agreed)
        suggestible = np.append(tree.is_leaf | (tree.levels == tree.levels[evidence.given].max()), False)
        suggestible[evidence.given] = True
        noise = Noise.fit(evidence.take(slice(even)), weights[:even], tree)
        known = tree, noise, panel.support, cores.sum(0) - cores, likeness(evidence, weights), suggestible
        real = slice(min(even, _MOST_REAL))
        sharpness = _sharpness(evidence.take(real), weights[real], noise, tree)
        odds = cls(*known, sharpness, np.zeros(0), np.ones(2), np.zeros(0))
        rows = evidence.take(real), weights[real], rescore, np.random.default_rng(seed)
        found = odds._calibrated(*rows)
        if panel.is_mended or found.floors[0] >= _LEAST_FLOOR:
            return found
        # The anchors' errors were explained away: models lean to each wrong label that they have learnt, and among
        # many classes that passes for a likeness.
        return replace(odds, likeness=Pairs.empty())._calibrated(*rows)

    def wary(self, evidence: Evidence, wrong: Array, weights: Array) -> "Odds":
        """People err most on hard rows, which are no anchors. So the labels that the models flatly contradict are
        given a least share of errors, however clean the anchors are. That makes suspects, and never repairs.
        """
        denied = (evidence.logs[:, 0] > np.log(_FLATLY)) & ~related(self.tree, evidence.top, evidence.given)
        wrong, weights = wrong[denied], weights[denied]
        enough = (b for b in _BOOSTS if (weights * (boosted(wrong, b) - _LEAST_WRONG_IF_DENIED)).sum() >= -1)
        return replace(self, boost=float(next(enough, _BOOSTS[-1])))

    def beliefs(self, evidence: Evidence) -> Beliefs:
        return self._beliefs(self._terms(evidence))

    def _beliefs(self, terms: _Terms) -> Beliefs:
        scattered = self.floors[0] * (1 - terms.leaking[0])
        proven = scattered + self.floors[1] * terms.leaking[2]
        steady = proven + min(self.floors[1], _HIGHEST_FLOOR) * (terms.leaking[1] - terms.leaking[2])
        total = scattered + self.floors[1] * terms.leaking[0] + np.exp(weighed(self.slopes, terms.inputs))
        recovered = chance(weighed(self.rival_slopes, terms.rival_inputs)) * (terms.rivals >= 0)
        return Beliefs(boosted(steady / total, self.boost), proven / total, terms.rivals, recovered)

    def _terms(self, evidence: Evidence) -> _Terms:
        """What speaks for each label and for its rival, scaled so that a slope of 1 is a strong one."""
        noise, given, nodes, logs = self.noise, evidence.given, evidence.nodes, evidence.logs
        rows, column = np.arange(len(given)), given[:, None]
        agrees, tempered = related(self.tree, nodes, column), np.exp(self.sharpness * logs) * (nodes >= 0)
        own = np.maximum(evidence.own, np.log((np.exp(logs) * agrees).sum(1) + 1e-13))
        leaks = np.array([some(nodes, column) for some in (noise.leaks, noise.steady, noise.proven)])
        mistakes, others = noise.scattered(nodes, column) + leaks[0] + 1e-9, tempered * ~agrees
        ways, unlisted = others * mistakes, 2 * np.exp(self.sharpness * logs[:, -1])
        erring = ways.sum(1) + unlisted * (noise.scattered(given, given) / 2 + 1e-9)
        offered = ways * self.suggestible[nodes]
        best = offered.argmax(1)
        rivals = np.where(offered[rows, best] > 0, nodes[rows, best], -1)
        rival = np.where(rivals >= 0, logs[rows, best], logs[:, -1]).clip(-12)
        share = (offered[rows, best] / erring).clip(1e-5, 1 - 1e-5)

        def size(counts: Array, of: Array) -> Array:
            return np.log1p(counts[evidence.folds, of]) / 2 - 2

        support, rival_core = size(self.support, given), size(self.cores, rivals)
        shared = [evidence.signals[:, 0] - 2, evidence.signals[:, 1] - 1, rival_core]
        inputs = [
            np.ones(len(given)),
            self.sharpness * own / 4,
            np.log(erring / (tempered.sum(1) + unlisted)) / 4,
            *shared,
            rival / 4,
        ]
        inputs += [support, support * own.clip(-12) / 4, size(self.cores, given), evidence.signals[:, 2]]
        alike = self.likeness(rivals, given) + 1e-4 + _ONE_ROW / (1 + self.support[evidence.folds, rivals])
        inputs += [np.log(alike) / 2 + 3, np.log(mistakes[rows, best]) / 4 + 2]
        lead = np.minimum(logs[:, 0] - logs[:, 1], 15) * (best == 0)
        rival_inputs = [np.ones(len(given)), np.log(share), -np.log1p(-share) / 2, *shared, rival / 2, lead / 4]
        if evidence.meanings.shape[1]:
            inputs += [5 * evidence.meanings[:, -1], 5 * evidence.meanings[rows, best]]
            rival_inputs += [5 * evidence.meanings[rows, best]]
        leaking = (others * leaks).sum(2) / erring
        return _Terms(np.array(inputs, np.float64), rivals, np.array(rival_inputs, np.float64), leaking)

    def _calibrated(self, evidence: Evidence, weights: Array, rescore: Rescore, random: np.random.Generator) -> "Odds":
        real, count = self._terms(evidence), len(weights)
        usual, usual_rival = _padded(_USUAL, real.inputs), _padded(_USUAL_RIVAL, real.rival_inputs)
        odds, repeats = replace(self, slopes=usual, rival_slopes=usual_rival), min(-(-_FEWEST_DECOYS // count), 10)
        rows = np.tile(np.arange(count), repeats)
        labels, rates = self.noise.planted(evidence.given[rows], random)
        apart = ~related(self.tree, labels, evidence.given[rows])
        if not apart.any():
            return odds
        rows, decoys = rows[apart], self._terms(rescore(rows[apart], labels[apart]))
        for _ in range(2):  # A decoy is worth as much as the label that it stands in for is trusted.
            trusted = 1.001 - odds._beliefs(real).wrong
            decoy_weights = (weights * trusted / trusted.mean())[rows] * rates[apart] / repeats
            found = _contrasted(real, weights, decoys, decoy_weights, usual)
            odds = replace(odds, slopes=found[:-2], floors=np.exp(found[-2:]))
        right = related(self.tree, decoys.rivals, evidence.given[rows])
        decoy_weights = (weights * (1.001 - odds._beliefs(real).proven))[rows] * rates[apart]
        decoy_weights /= decoy_weights.mean() * repeats
        return replace(odds, rival_slopes=logistic(decoys.rival_inputs, right, decoy_weights, usual_rival, _TRUST))


def boosted(chances: Array, boost: float) -> Array:
    return chances * boost / (1 + (boost - 1) * chances)


def _sharpness(evidence: Evidence, weights: Array, noise: Noise, tree: Taxonomy) -> float:
    """Where classes lie far apart, the models are surer than their scores can show.

    Two things show it: they hardly ever hesitate, or the labels bear them out even when they do. Of the sharpnesses
    that fit the labels about equally well, the least is taken.
    """
    nodes, logs, given = evidence.nodes, evidence.logs, evidence.given
    sure = (np.exp(logs) * related(tree, nodes, nodes[:, :1])).sum(1)
    hesitation = np.average(1 - sure, weights=weights) + 1 / weights.sum()
    least = _USUAL_SHARPNESS * np.clip((_USUAL_HESITATION / hesitation) ** 0.35, 1, 2.25)
    agrees, listed = related(tree, nodes, given[:, None]), nodes >= 0
    ways = np.where(agrees, 1, noise.scattered(nodes, given[:, None]) + 1e-9)
    unlisted = np.maximum(np.count_nonzero(noise.targets[0]) - listed.sum(1), 1)
    leads, own = logs - logs[:, :1], np.minimum(evidence.own - logs[:, 0], 0)
    faintest = np.minimum(leads[:, -1], -evidence.best_score)

    def fit_of(sharpness: float) -> float:
        tempered = np.exp(sharpness * leads, dtype=np.float64) * listed
        chances = (tempered * ways).sum(1) + np.exp(sharpness * own) * ~agrees.any(1)
        return float((weights * np.log(chances / (tempered.sum(1) + unlisted * np.exp(sharpness * faintest)))).sum())

    tried = np.geomspace(least, _SHARPEST, 10)
    fits = np.array([fit_of(sharpness) for sharpness in tried])
    return float(tried[np.argmax(fits >= fits.max() - _SLACK)])


def _padded(usual: tuple[float, ...], inputs: Array) -> Array:
    return np.pad(usual, (0, len(inputs) - len(usual)))


def _contrasted(real: _Terms, weights: Array, decoys: _Terms, decoy_weights: Array, usual: Array) -> Array:
    """The slopes, then the logs of the two floors, that best tell real labels from decoys."""
    scale = weights.sum() / decoy_weights.sum() / 2  # Decoys count for half as much as the real labels.
    inputs, leaking = np.hstack([real.inputs, decoys.inputs]), np.append(real.leaking[0], decoys.leaking[0])
    kinds = np.array([1 - leaking, leaking])

    def curve(found: Array) -> tuple[Array, Array]:
        right, floors = np.exp(weighed(found[:-2], inputs)), kinds * np.exp(found[-2:, None])
        odds = right + floors.sum(0)
        return np.log(odds / scale), np.vstack([inputs * (right / odds), floors / odds])

    is_real = np.arange(len(leaking)) < len(weights)
    trust = np.append(np.where(np.arange(len(usual)) < len(_USUAL), _TRUST, _TRUST_IN_ZERO), [_TRUST, _TRUST])
    return fitted(curve, is_real, np.append(weights, decoy_weights * scale), np.append(usual, [0, 0]), trust)
