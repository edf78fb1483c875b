"""On the first run after installing, a second process compiles the scoring kernels while this one does the others.

Numba compiles one function at a time in a process, but processes share what it caches on disk.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

from sortal.core import KeyTable
from sortal.core.compiled import COMPILING
from sortal.core.threads import thread_count
from sortal.core.tokeniser import typed_words
from sortal.model import picking
from sortal.model.builtin import open_model
from sortal.model.calibration import default_curve
from sortal.model.classifier import Classifier
from sortal.scorers.fusion import sparse_part
from sortal.scorers.protocol import NO_NODES
from sortal.scorers.sparse.explaining import word_leads
from sortal.scorers.sparse.layout import Layout
from sortal.scorers.sparse.lexicon import Tokens
from sortal.scorers.sparse.scoring import WIDE_BEAM, candidates_of
from sortal.scorers.sparse.weights import Weights
from sortal.taxonomy import Taxonomy


def open_for_scoring(model: str | Path) -> Classifier:
    """`open_model`, with two cores for compiling if nothing has been compiled yet."""
    before = COMPILING.count
    KeyTable().is_sound()  # Opening any model needs this kernel, so it shows whether the cache is empty.
    if COMPILING.count == before or thread_count(None) == 1 or not sys.executable:
        return open_model(model)
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL) as other:
        try:
            classifier = open_model(model)
            sparse_part(classifier.scorer).lexicon.tokens("word")
            typed_words(pa.array(["word"]), classifier.scorer.folding)
        except BaseException:
            other.terminate()
            raise
    return classifier


def compile_scoring() -> None:
    """Call the kernels that follow tokenising, with no rows but with the types of a real call."""
    tree, no_floats, no_bytes = Taxonomy.flat(["a", "b"]), np.empty(0, np.float32), np.empty(0, np.uint8)
    tokens = Tokens(np.zeros(1, np.int64), NO_NODES, no_floats, no_bytes, no_bytes, no_floats, no_floats)
    weights, layout = Weights.of(NO_NODES, [], no_floats), Layout(tree, large_corpus=True)
    found, ancestry = candidates_of(tokens, weights, layout, 1.0, [WIDE_BEAM])[0], np.stack([tree.ancestors_at(1)])
    picking.decide(found, ancestry, tree.is_leaf, tree.levels, default_curve(1), 1, 0.5)
    picking.rank(found, ancestry[0], tree.is_leaf, tree.levels, default_curve(1), 1)
    word_leads(tokens, weights, layout, found, NO_NODES)


if __name__ == "__main__":
    compile_scoring()
