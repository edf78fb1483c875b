"""Fitting an auditor to a sample of the table."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sortal.auditing.auditor import Auditor
from sortal.auditing.checking import CheckedLabels, Recalibration
from sortal.auditing.evidence import SimilarExamples
from sortal.auditing.reviewed import Reviewed
from sortal.auditing.rows import RowReader
from sortal.core import Settings
from sortal.model.background import catalogue_in
from sortal.model.label_errors import FittedDetector, Judgement, Sample, best_threshold, fit_detector
from sortal.model.label_errors.scores import Scores
from sortal.scorers.sparse import Examples
from sortal.taxonomy import Taxonomy


class FittedAudit(NamedTuple):
    """An auditor, the sample with its scores and judgement, and any checked rows."""

    auditor: Auditor
    sample: Sample
    scores: Scores
    judgement: Judgement
    checked: CheckedLabels | None


def fit_auditor(
    sample: Sample,
    read: RowReader,
    reviewed: Reviewed,
    background: list[Examples],
    checked: CheckedLabels | None,
    encoder: str | None,
    settings: Settings,
) -> FittedAudit:
    """An auditor for the table that the sample, which is not empty, was drawn from."""
    tree, nodes = reviewed.tree, sample["node"]
    decided = reviewed.apply(sample.texts, nodes).to_learn(nodes)
    fitted = fit_detector(sample, tree, background, settings, decided=decided, encoder=encoder)
    detector, judgement, recalibration = fitted.detector, fitted.judgement, None
    if checked:
        rows = checked.rows
        recalibration = Recalibration.fit(checked, detector.judge(rows.texts, rows.nodes, rows.groups), tree)
        judgement = recalibration(judgement, nodes)
    wrong, weights = judgement.wrong[sample.unbiased], sample.weights[sample.unbiased]
    examples = _trusted_examples(sample, fitted, catalogue_in(background), tree)
    threshold, mean = best_threshold(wrong, weights), float(np.average(wrong, weights=weights))
    answers = Reviewed(tree, checked.decisions(tree) if checked else None)
    auditor = Auditor(tree, read, reviewed, answers, detector, examples, recalibration, threshold, mean)
    return FittedAudit(auditor, sample, fitted.scores, judgement, checked)


def _trusted_examples(sample: Sample, fitted: FittedDetector, catalogue: Examples, tree: Taxonomy) -> SimilarExamples:
    """The rows whose labels the models agree with, and then the catalogue's entries."""
    rows = np.flatnonzero(fitted.scores.agrees)
    texts = pa.concat_arrays([some.cast(pa.large_string()) for some in (sample.texts.take(rows), catalogue.texts)])
    nodes = np.append(sample["node"][rows], catalogue.nodes)
    is_entry = np.arange(len(nodes)) >= len(rows)
    return SimilarExamples.of(texts, tree.codes.take(nodes), fitted.detector.classes.of_node[nodes], is_entry)
