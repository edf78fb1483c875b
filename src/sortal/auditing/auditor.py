"""A fitted audit. It judges each row by itself, so batches can be judged in any order, on any thread or machine."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.auditing.checking import Recalibration
from sortal.auditing.counts import AuditCounts
from sortal.auditing.evidence import SimilarExamples, deciding_words
from sortal.auditing.reviewed import Reviewed
from sortal.auditing.rows import RowReader, Rows
from sortal.auditing.verdicts import REPLACE, VERDICTS, Ground, Verdicts, sentences
from sortal.core import Array
from sortal.messages import Messages
from sortal.model.label_errors import SURE, Detector, Judgement, related
from sortal.tables import codes_of, with_columns
from sortal.taxonomy import Taxonomy

_WORTH_SUGGESTING = 0.1  # The probability that the suggestion is right, if the label is wrong.
# Models that often disagree with labels are sometimes sure and wrong. So the lower bound on the number of errors loses
# this much for each disagreement that is not proven to be one.
_MISTAKEN_PROOFS = 0.05
_FROM_MODELS = [Ground.LIKELIER, Ground.BATCH, Ground.ELSEWHERE, Ground.LEAK, Ground.CATALOGUE]
_FROM_A_PERSON = [Ground.CONFIRMED, Ground.DECIDED, Ground.NO_CODE]


@dataclass(frozen=True, repr=False)
class Auditor:
    """Made by `Audit`. It can be pickled."""

    tree: Taxonomy
    read: RowReader
    reviewed: Reviewed
    checked: Reviewed  # The answers in the checked sample. The error rates are measured without them.
    detector: Detector
    examples: SimilarExamples
    recalibration: Recalibration | None
    threshold: float  # The probability of a wrong label from which a row is flagged.
    mean_wrong: float  # That probability, for a row that cannot be judged.

    def judge(
        self, batch: pa.RecordBatch, language: str | None = None, amounts: Array | None = None
    ) -> tuple[pa.RecordBatch, AuditCounts]:
        """The batch with the audit's columns, and its counts. `amounts` is each row's money."""
        rows = self.read(batch)
        found, judgement = self.verdicts(rows)
        self._apply_checked(found, judgement, rows)
        chosen = pa.array(found.suggestions, mask=found.suggestions < 0)
        suggestions = self.tree.codes.take(chosen)
        in_bad_batch = judgement.bad_batches >= 0
        groups = codes_of(batch.column(self.read.group)) if self.read.group and in_bad_batch.any() else None
        columns = {
            "sortal_verdict": pa.array(VERDICTS).take(found.verdicts),
            "sortal_wrong": pa.array(found.wrong.round(6)),
            "sortal_suggestion": suggestions,
            "sortal_suggestion_name": self.tree.names_in(language).take(chosen),
            "sortal_suggestion_confidence": pa.array(
                np.floor(found.confidences * 1e4 + 1e-6) / 1e4, mask=found.suggestions < 0
            ),
            "sortal_label": pc.if_else(pa.array(found.verdicts == REPLACE), suggestions, rows.labels),
            "sortal_reason": self._reasons(rows.texts, found, judgement.folds, language),
        }
        if self.read.group:
            columns["sortal_batch"] = self._batch_names(groups, rows.nodes, in_bad_batch & found.is_flagged)
        counts = AuditCounts.of(rows.nodes, found, len(self.tree), judgement.bad_batches, groups, amounts)
        return with_columns(batch, columns), counts

    def verdicts(self, rows: Rows) -> tuple[Verdicts, Judgement]:
        """The verdicts, and the detector's judgement that they rest on. Each step overrules those before it."""
        overrides = self.reviewed.apply(rows.texts, rows.nodes, rows.labels)
        judgement = self.detector.judge(rows.texts, rows.nodes, rows.groups, overrides.limits)
        if self.recalibration:
            judgement = self.recalibration(judgement, rows.nodes)
        found = self._from_models(judgement, rows.nodes)
        self._withdraw_unfounded(found, judgement, rows)
        overrides.overrule(found, rows.nodes, judgement)
        return found, judgement

    def _apply_checked(self, found: Verdicts, judgement: Judgement, rows: Rows) -> None:
        """Give the checked rows their true labels, unless a reviewer decided them too."""
        answers = self.checked.apply(rows.texts, rows.nodes, rows.labels)
        answers.by[np.isin(found.grounds, _FROM_A_PERSON)] = -1
        answers.overrule(found, rows.nodes, judgement)

    def _from_models(self, judgement: Judgement, given: Array) -> Verdicts:
        wrong, rivals, predicted = judgement.wrong, judgement.rivals, judgement.predicted
        fits = related(self.tree, predicted, given)
        proofs = [judgement.by_catalogue, judgement.repairable >= SURE]
        proven = np.select(proofs, [wrong, judgement.repairable], -_MISTAKEN_PROOFS * ~fits)
        found = Verdicts(np.full(len(given), Ground.PLAUSIBLE), wrong.copy(), proven, given.copy(), 1 - wrong)
        found.set(fits, Ground.FITS)
        found.set(self.tree.contains(given, predicted) & (given != predicted), Ground.COARSE)

        doubted = (wrong >= self.threshold) | judgement.repair
        rival = {"suggestions": rivals, "confidences": wrong * judgement.rival_shares}
        found.set(doubted, Ground.MISFIT, suggestions=-1)
        found.set(doubted & (judgement.rival_shares >= _WORTH_SUGGESTING), Ground.LIKELIER, **rival)
        found.set(doubted & (judgement.bad_batches >= 0), Ground.BATCH)
        found.set(judgement.repair, Ground.ELSEWHERE, **rival)
        found.set(judgement.repair & judgement.is_leak, Ground.LEAK)
        found.set(judgement.repair & judgement.by_catalogue, Ground.CATALOGUE)
        return found

    def _withdraw_unfounded(self, found: Verdicts, judgement: Judgement, rows: Rows) -> None:
        """Withdraw the verdicts that rest on too little, and point out the outliers."""
        unjudged = {"wrong": self.mean_wrong, "suggestions": -1.0}
        outliers = judgement.is_outlier & (judgement.is_unknown | ~found.is_flagged)
        found.set(judgement.is_rare, Ground.RARE, **unjudged)
        found.set(judgement.is_unknown, Ground.UNKNOWN, **unjudged)
        found.set(outliers, Ground.OUTLIER, wrong=np.maximum(judgement.wrong, self.threshold), suggestions=-1)
        found.set(judgement.is_empty, Ground.NO_TEXT, **unjudged)
        has_guess = ~judgement.is_unknown & (judgement.rival_shares >= _WORTH_SUGGESTING)
        guess = {"suggestions": np.where(has_guess, judgement.rivals, -1), "confidences": judgement.rival_shares}
        found.set(rows.nodes < 0, Ground.NO_NODE, wrong=self.mean_wrong, **guess)
        found.set(rows.labels.is_null().to_numpy(zero_copy_only=False), Ground.NO_LABEL)

    def _reasons(self, texts: pa.Array, found: Verdicts, folds: Array, language: str | None) -> pa.Array:
        """Each row's sentence. Where the models suggest another class, a colon and their evidence follow it."""
        reasons = pa.array(sentences(language), pa.string()).take(found.grounds)
        has_evidence = np.isin(found.grounds, _FROM_MODELS) & (found.suggestions >= 0)
        if not has_evidence.any():
            return reasons
        rows, say = np.flatnonzero(has_evidence), Messages("reasons", language)
        texts, classes = texts.take(rows), self.detector.classes.of_node[found.suggestions[rows]]
        words = deciding_words(self.detector.models.scorers, texts, classes, folds[rows])
        similar = self.examples.nearest(texts, classes)
        worded = []
        for sentence, some, example in zip(reasons.take(rows).to_pylist(), words, similar, strict=True):
            parts = [", ".join(some)] if some else []
            if example:
                key = "similar_entry" if example["is_entry"] else "similar_row"
                parts.append(say.phrases[key].format_map(example))  # Ten times as fast as `say`.
            worded.append(f"{sentence}: {'; '.join(parts)}" if parts else sentence)
        return pc.replace_with_mask(reasons, pa.array(has_evidence), pa.array(worded, pa.string()))

    def _batch_names(self, groups: pa.Array | None, nodes: Array, is_named: Array) -> pa.Array:
        """ "group / label" for the chosen rows, with the label at the level at which it was judged."""
        if groups is None:
            return pa.nulls(len(nodes), pa.string())
        classes = self.detector.classes
        labels = classes.tree.codes.take(pa.array(classes.of_node[nodes], mask=~is_named))
        return pc.binary_join_element_wise(groups.cast(pa.string()), labels.cast(pa.string()), " / ")
