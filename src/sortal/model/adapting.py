"""`train --from`: a model learns new rows, corrections, classes or a revised taxonomy, without its original data."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.learner import Array, Examples, Settings
from sortal.learner.extending import extended
from sortal.model.background import catalogue_sample, examples_in
from sortal.model.calibration import curve_for_depth
from sortal.model.coder import Coder
from sortal.model.rules import Rules
from sortal.model.training import Material, inner_labels, record
from sortal.taxonomy import Taxonomy

_BYTES_PER_ROW = 4096


def adapted(base: Coder, material: Material, settings: Settings) -> Coder:
    """A new model that knows what `base` knows, and gives each labelled text its label."""
    if material.rows and material.rows.rows * _BYTES_PER_ROW > settings.memory:
        raise InputError(
            f"--from takes up to {settings.memory // _BYTES_PER_ROW:,} rows within this memory budget, and "
            f"{material.rows.source.name} has {material.rows.rows:,}. Raise --memory, or train afresh on all the rows."
        )
    tree = _with_new_classes(base.taxonomy, material) if material.taxonomy is None else material.taxonomy
    new_nodes = pc.index_in(base.taxonomy.codes, value_set=tree.codes).fill_null(-1).to_numpy()
    if (new_nodes < 0).all():
        raise InputError(
            "The taxonomy shares no code with the model's. Give a revision of it, or train without --from."
        )
    rules = base.rules if material.rules is None else material.rules
    rules = None if rules is None else Rules.read(rules, tree)
    batches, corrections = [_new_names(base.taxonomy, tree, new_nodes)], base.corrections.renumbered(new_nodes)
    if material.catalogue:
        batches.append(catalogue_sample(*material.catalogue.read(tree), 0, settings.seed))
    if material.rows:
        batches.append(Examples(*material.rows.read(tree)))
        corrections = corrections.updated(*batches[-1][:2], base.scorer.lexicon.folding)
    texts, nodes = pa.concat_arrays([b.texts for b in batches]), np.concatenate([b.nodes for b in batches])
    labelled = np.union1d(new_nodes[base.labelled], inner_labels(material.rows, tree))
    changes = {"changes": tree.changes_from(base.taxonomy)._asdict(), "held_out": None, "learnt_on_from": base.info}
    coder = replace(
        base,
        taxonomy=tree,
        scorer=extended(base.scorer, tree, new_nodes, texts, nodes, settings),
        curve=curve_for_depth(base.curve, tree.depth),
        labelled=labelled[labelled >= 0].astype(np.int32),
        rules=rules,
        corrections=corrections,
        info=record(material, settings, tree) | changes,
        name="unsaved",
    )
    if not base.meaning:
        return coder
    from sortal.model.meaning import readapted

    return readapted(base, coder)


def _with_new_classes(tree: Taxonomy, material: Material) -> Taxonomy:
    """Flat labels grow with the data. A tree needs a revised taxonomy, to say where a new class belongs."""
    labels = pa.array(material.labels, pa.string())
    return tree.with_labels(labels.filter(pa.array(tree.resolve(labels) < 0))) if tree.depth == 1 else tree


def _new_names(old: Taxonomy, tree: Taxonomy, new_nodes: Array) -> Examples:
    """The taxonomy's examples for nodes that are new, moved, renamed or given other synonyms."""
    kept = np.flatnonzero(new_nodes >= 0)
    now = new_nodes[kept]
    same = np.append(new_nodes, -1)[old.parents[kept]] == tree.parents[now]
    for before, after in ((old.names, tree.names), (old.synonyms, tree.synonyms)):
        same &= pc.equal(before.take(kept), after.take(now)).to_numpy(zero_copy_only=False)
    examples = examples_in(tree.examples())
    chosen = np.flatnonzero(~np.isin(examples.nodes, now[same]))
    return Examples(examples.texts.take(chosen), examples.nodes[chosen])
