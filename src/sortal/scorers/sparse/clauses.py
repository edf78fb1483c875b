"""Where a text stops naming the product, and goes on to its purpose, its extras or its model number.

In "Case for Galaxy phone", "Mug with lid" and "Supplementary feed; Early Start", the main clause is what comes first.
"""

import numpy as np
import pyarrow as pa

from sortal.core.compiled import Array, kernel
from sortal.core.tokeniser import Words, split_words, words_before_semicolon

_OPENERS = "for with fits compatible para com sabor compativel"


def main_clause_lengths(texts: pa.Array | str, words: Words, folding: Array) -> Array:
    """For each text, the number of its words before the first semicolon, or the first word such as "for"."""
    openers = split_words(_OPENERS, folding).hashes
    return _before_openers(words.row_starts, words.hashes, openers, words_before_semicolon(texts, folding))


@kernel
def _before_openers(row_starts: Array, hashes: Array, openers: Array, lengths: Array) -> Array:
    """Shorten `lengths` in place. A text that begins with an opener names its product later, and is left whole."""
    for row in range(len(lengths)):
        first = row_starts[row]
        for i in range(first, min(row_starts[row + 1], first + lengths[row])):
            is_opener = np.False_
            for k in range(len(openers)):
                is_opener |= hashes[i] == openers[k]
            if is_opener:
                lengths[row] = i - first if i > first else lengths[row]
                break
    return lengths
