"""Everyday names for the nodes of a taxonomy, written by a language model."""

import logging

import numpy as np
import pyarrow as pa

from sortal.consulting.language_model import LanguageModel
from sortal.consulting.prompts import Questions, synonyms_prompt
from sortal.consulting.protocol import estimated_tokens
from sortal.taxonomy import Taxonomy

_CATALOGUE = pa.schema(dict.fromkeys(("text", "label", "written_by"), pa.string()))
_INNER_SHARE = 4  # An inner node gets a quarter as many names: most of its words belong to its children.
_log = logging.getLogger("sortal")


def write_synonyms(
    tree: Taxonomy, llm: LanguageModel, count: int, language: str | None, budget: int
) -> tuple[pa.Table, int]:
    """A catalogue with up to `count` names for each of `budget` nodes, from the top down; and the nodes answered."""
    nodes = np.sort(np.argsort(tree.levels, kind="stable")[:budget]).tolist()
    if len(nodes) < len(tree):
        _log.warning(
            f"The budget covers {len(nodes):,} of the taxonomy's {len(tree):,} nodes, from the top down. "
            f"`budget={len(tree)}` covers them all."
        )
    prompt, maker = synonyms_prompt(language, count), Questions(tree, tree.names)
    counts = np.where(tree.is_leaf, count, -(-count // _INNER_SHARE)).tolist()
    questions = [maker.for_synonyms(node, counts[node], language) for node in nodes]
    if new := llm.unanswered(prompt, questions):
        _log.warning(
            f"Asking {llm.name} about {len(new):,} nodes of the taxonomy, through {llm.destination}: "
            f"about {round(estimated_tokens(prompt, new), -2):,} tokens."
        )
    answers = {node: answer for node, answer in zip(nodes, llm.ask(prompt, questions), strict=True) if answer}
    lines = [
        {"text": name, "label": tree.codes[node].as_py(), "written_by": llm.name}
        for node, answer in answers.items()
        for name in answer["names"]
    ]
    return pa.Table.from_pylist(lines, _CATALOGUE), len(answers)
