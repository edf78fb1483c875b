"""Zero-shot scores: how well a text fits each class, judged only by the embeddings of the classes' names.

A class's score adds three things. The text's cosine with the class's name, blended with its top ancestor's. Its cosine
with the nearest *view* of the class: the name, a thing that the name lists, a synonym or a deeper node's name. And the
votes of its single words.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from sortal.scorers.dense.classes import Classes, Nodes, balanced_sample
from sortal.scorers.dense.encoder import Advance, Encoder, Vectors, unit
from sortal.scorers.dense.prototypes import Prototypes
from sortal.taxonomy.schemes.index import common_words

_MOST_TEXTS = 4_000  # Synonyms, everyday names and names of deeper nodes, beside the classes' own.
_RELATED_WORDS, _RELATED_INVERSE_TEMPERATURE = 8, 18.0
_PROBE = ("a box of blue pens",)
_LIST_MARKS = re.compile(r"[,/&;()]| (?:and|or|e|ou|-) ")
_MOST_PARTS, _MOST_WORDS = 6, 12
_WORD = re.compile(r"[^\W\d_]{3,}")
# The logit of a whole unit of cosine: with the name, with the nearest view, and of one word.
_NAME_SCALE, _VIEW_SCALE, _WORD_SCALE = 7.0, 5.5, 6.0
_TOP_NAME_WEIGHT = 1.5  # Of the top ancestor's name, beside the class's own.
_VOTE_WEIGHT, _VOTE_SMOOTHING = 0.5, 0.3
_ENDS_SHARE, _FIRST_AND_LAST = 0.7, (0.3, 0.7)  # The vote of the first clause's end words, and how they split it.


@dataclass(frozen=True, eq=False)
class Names:
    """For each class: the meaning of its name under its ancestor's, and further views of it."""

    centres: Vectors
    views: Prototypes  # The name, each thing that it lists, synonyms, deeper names and related words.
    probe: Vectors  # The vector of a fixed text, by which the encoder is known again.

    @staticmethod
    def of(encoder: Encoder, classes: Classes, expand: bool = True, advance: Advance = None) -> "Names":
        """Encode the classes' names. With `expand`, each also gets the everyday words that lie nearest to it."""
        tree, count = classes.tree, len(classes)
        examples = tree.examples()
        texts, nodes = examples["text"].combine_chunks(), examples["node"].to_numpy()
        is_name = pc.equal(examples["kind"], "name").to_numpy() & (tree.levels[nodes] <= classes.level)
        names = np.full(len(tree), "", object)
        names[nodes[is_name]] = texts.filter(is_name).to_pylist()
        others = balanced_sample(texts, np.where(is_name, -1, classes.of[nodes]), _MOST_TEXTS)
        listed = [(part, k) for k, name in enumerate(names[classes.nodes]) for part in _parts(name, expand)]
        owners = np.concatenate([np.array([k for _, k in listed], np.int32), classes.of[nodes[others]]])
        vectors = encoder.encode([*(part for part, _ in listed), *texts.take(others).to_pylist()], advance)
        views = Prototypes.of(vectors, owners, count)
        own = unit(encoder.encode(names[classes.nodes]) + views.centres / np.float32(2))
        tops = encoder.encode(names[tree.ancestors_at(1)[classes.nodes]])
        tops[tree.levels[classes.nodes] == 1] = 0
        centres = unit(own + np.float32(_TOP_NAME_WEIGHT) * tops * views.present[:, None])
        return Names(centres, _expanded(encoder, views, own, advance) if expand else views, encoder.encode(_PROBE))

    def are_from(self, encoder: Encoder) -> bool:
        """Whether this is the encoder that made these vectors."""
        probe = encoder.encode(_PROBE)
        return probe.shape == self.probe.shape and bool(np.abs(probe - self.probe).max() < 0.005)

    def scores(self, encoder: Encoder, texts: list[str]) -> Vectors:
        """Rows by classes: log odds, about 0 for a text that has nothing to do with the class."""
        vectors = encoder.encode(texts)
        whole = _NAME_SCALE * encoder.above_chance(vectors @ self.centres.T)
        whole += _VIEW_SCALE * encoder.above_chance(self.views.nearest(vectors))
        return np.asarray(whole + _VOTE_WEIGHT * self._votes(encoder, texts))

    def _votes(self, encoder: Encoder, texts: list[str]) -> Vectors:
        """Each word shares one vote among the classes, so a word that is close to them all counts for little."""
        ballots, count = [_voters(text) for text in texts], self.views.count
        places = {word: place for place, word in enumerate({word for ballot in ballots for word in ballot})}
        logits = _WORD_SCALE * encoder.above_chance(self.views.nearest(encoder.encode(list(places))))
        shares = np.exp(logits - logits.max(axis=1, keepdims=True))
        shares *= count / shares.sum(axis=1, keepdims=True)
        votes = np.ones((len(texts), count), np.float32)
        for row, ballot in enumerate(ballots):
            if ballot:
                votes[row] = sum(weight * shares[places[word]] for word, weight in ballot.items())
        logs: Vectors = np.log(votes + np.float32(_VOTE_SMOOTHING))
        return logs


def _voters(text: str) -> dict[str, float]:
    """A text's words with weights that add up to one. The ends of its first clause usually name the thing."""
    text = text[:300].lower()
    words = _WORD.findall(text)[:_MOST_WORDS]
    clause = _WORD.findall(re.split(r",| - |\(", text)[0])[:_MOST_WORDS] or words
    weights = dict.fromkeys(words, (1 - _ENDS_SHARE) / max(len(set(words)), 1))
    for word, share in zip((*clause[:1], *clause[-1:]), _FIRST_AND_LAST, strict=False):
        weights[word] += _ENDS_SHARE * share
    return weights


def _parts(name: str, split: bool) -> list[str]:
    """A name, and each thing that it lists."""
    parts = [part.strip() for part in _LIST_MARKS.split(name.lower()) if split and _WORD.search(part)]
    return list(dict.fromkeys([name.lower(), *parts[:_MOST_PARTS]]))


def _expanded(encoder: Encoder, views: Prototypes, centres: Vectors, advance: Advance) -> Prototypes:
    """Add the everyday words of the built-in index that lie nearest to each class, and not much nearer to another."""
    words = encoder.encode(common_words(), advance)
    sums = [views.nearest(some) + some @ centres.T for some in np.array_split(words, 16)]
    nearness = encoder.above_chance(np.vstack(sums, dtype=np.float32) / np.float32(2))
    shares = np.exp(_RELATED_INVERSE_TEMPERATURE * nearness)
    shares /= shares.sum(axis=1, keepdims=True)
    best = np.argsort(-shares * np.exp(_WORD_SCALE * nearness), axis=0, kind="stable")[:_RELATED_WORDS]
    classes: Nodes = np.broadcast_to(np.arange(views.count, dtype=np.int32), best.shape)
    kept = views.present[classes]
    return Prototypes.of(
        np.vstack([views.vectors, words[best[kept]]]), np.append(views.classes, classes[kept]), views.count
    )
