"""`train(base=)`: a model learns new rows, corrections, classes or a revised taxonomy, without its original data."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.core import Array, Settings
from sortal.errors import InputError
from sortal.model.background import catalogue_sample, examples_in
from sortal.model.calibration import curve_for_depth
from sortal.model.classifier import Classifier
from sortal.model.decisions import DecisionTable, text_keys
from sortal.model.encoding import with_encoder_of
from sortal.model.labelled import LabelMap
from sortal.model.rules import Rules
from sortal.model.training import Material, inner_labels, record
from sortal.scorers.fusion import sparse_part
from sortal.scorers.sparse import Examples
from sortal.scorers.sparse.extending import NodeMapping, extended
from sortal.taxonomy import Taxonomy
from sortal.taxonomy.tree import positions

_BYTES_PER_ROW = 4096


def continued(base: Classifier, material: Material, settings: Settings) -> Classifier:
    """A new model that knows what `base` knows, and gives each labelled text its label."""
    if material.rows and material.rows.rows * _BYTES_PER_ROW > settings.memory:
        raise InputError(
            f"`base=` takes up to {settings.memory // _BYTES_PER_ROW:,} rows within this memory budget, and "
            f"{material.rows.source.name} has {material.rows.rows:,}. Raise `memory=`, or train afresh on all the rows."
        )
    tree = _with_new_classes(base.taxonomy, material) if material.taxonomy is None else material.taxonomy
    mapping = _node_mapping(base.taxonomy, tree, material.label_map)
    rules = base.rules if material.rules is None else material.rules
    rules = None if rules is None else Rules.read(rules, tree)
    batches, corrections = (
        [_new_names(base.taxonomy, tree, mapping.same)],
        base.corrections.renumbered(mapping.successors),
    )
    if material.catalogue:
        batches.append(catalogue_sample(*material.catalogue.read(tree), settings.seed))
    if material.rows:
        batches.append(Examples(*material.rows.read(tree)))
        decided = DecisionTable.read(material.rows, tree, material.label_map)
        by_person = ~decided.lines.by_llm  # A language model's answers are learnt, but never become certain.
        keys = text_keys(decided.texts, base.scorer.folding)
        corrections = corrections.updated(keys[by_person], decided.lines.nodes[by_person])
    texts, nodes = pa.concat_arrays([b.texts for b in batches]), np.concatenate([b.nodes for b in batches])
    labelled = np.union1d(mapping.same[base.inner_labels], inner_labels(material.rows, tree))
    changes = {"changes": tree.changes_from(base.taxonomy)._asdict(), "held_out": None, "learnt_on_from": base.info}
    changes |= {key: base.info[key] for key in ("min_confidence",) if key in base.info}  # It goes with the curve.
    classifier = replace(
        base,
        taxonomy=tree,
        scorer=extended(sparse_part(base.scorer), tree, mapping, texts, nodes, settings),
        curve=curve_for_depth(base.curve, tree.depth),
        inner_labels=labelled[labelled >= 0].astype(np.int32),
        rules=rules,
        corrections=corrections,
        info=record(material, settings, tree) | changes,
        name="unsaved",
    )
    return with_encoder_of(base, classifier, mapping.successors)


def _with_new_classes(tree: Taxonomy, material: Material) -> Taxonomy:
    """Flat labels follow the data and the map. A tree needs a revised taxonomy, to say where a new class belongs."""
    if tree.depth > 1:
        return tree
    labels = pa.array(material.labels, pa.string())
    if material.label_map:
        mapped = material.label_map(tree.codes)
        kept, labels = tree.to_table().filter(pc.is_in(tree.codes, mapped)), pa.concat_arrays([labels, mapped])
        tree = Taxonomy.from_rows(*kept.columns) if len(kept) else Taxonomy.flat(mapped)
    return tree.with_labels(labels.filter(pa.array(tree.resolve(labels) < 0)))


def _node_mapping(old: Taxonomy, tree: Taxonomy, label_map: LabelMap | None) -> NodeMapping:
    """Nodes are matched by code. A mapped one's successor is its target; a retired one's, its nearest ancestor left."""
    mapped = label_map(old.codes) if label_map else old.codes
    stays = pc.equal(mapped, old.codes).to_numpy(zero_copy_only=False)
    same = np.where(stays, positions(old.codes, tree.codes), -1)
    successors = np.where(stays, same, tree.resolve(pc.if_else(stays, None, mapped)))
    if len(lost := mapped.filter(pa.array(~stays & (successors < 0)))):
        raise tree.unmatched_error(Counter(lost.to_pylist()), "the map")
    if (successors < 0).all():
        raise InputError(
            "The taxonomy shares no code with the model's. Give a revision of it, or train without `base=`."
        )
    for _ in range(old.depth):
        successors = np.where((successors < 0) & (old.parents >= 0), successors[old.parents], successors)
    return NodeMapping(same, successors)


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
