"""A fitted audit. It judges each row by itself, so batches can be judged in any order, on any thread or machine."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sortal.auditing.checking import Correction
from sortal.auditing.guards import Guards, is_unknown
from sortal.auditing.noise import related
from sortal.auditing.odds import Beliefs, Odds
from sortal.auditing.panel import Evidence, Panel
from sortal.auditing.rows import RowReader, Rows
from sortal.auditing.sample import slots_of
from sortal.auditing.settled import Overrides, Settled
from sortal.auditing.tally import Tally
from sortal.auditing.verdicts import REPLACE, SURE, VERDICTS, Reason, Verdicts, reasons_in
from sortal.core import Array, duplicate_keys, folding_table, split_words
from sortal.tables import with_columns
from sortal.taxonomy import Taxonomy

_WORTH_SUGGESTING = 0.1


@dataclass(frozen=True, repr=False)
class Auditor:
    """Made by `fit_auditor`. It can be pickled."""

    tree: Taxonomy
    read: RowReader
    overrides: Overrides
    panel: Panel
    odds: Odds
    guards: Guards
    correction: Correction | None
    doubt: float  # The probability of a wrong label from which a row is flagged.
    base_rate: float  # What is said of a row that cannot be judged.
    seed: int

    def judge(self, batch: pa.RecordBatch, language: str | None = None) -> tuple[pa.RecordBatch, Tally]:
        """The batch with the audit's columns, and its counts."""
        rows = self.read(batch)
        found = self._verdicts(rows)
        verdicts, chosen = found.verdicts, pa.array(found.suggestions, mask=found.suggestions < 0)
        suggestions = self.tree.codes.take(chosen)
        columns = {
            "sortal_verdict": pa.array(VERDICTS).take(verdicts),
            "sortal_wrong": pa.array(found.wrong.round(6)),
            "sortal_suggestion": suggestions,
            "sortal_suggestion_name": self.tree.names_in(language).take(chosen),
            "sortal_suggestion_confidence": pa.array(
                np.floor(found.confidences * 1e4) / 1e4, mask=found.suggestions < 0
            ),
            "sortal_label": pc.if_else(pa.array(verdicts == REPLACE), suggestions, rows.labels),
            "sortal_reason": pa.array(reasons_in(language)).take(found.reasons),
        }
        return with_columns(batch, columns), Tally.of(rows.nodes, found, len(self.tree))

    def _verdicts(self, rows: Rows) -> Verdicts:
        """Each step overrules those before it."""
        words, settled = split_words(rows.texts, folding_table()), self.overrides(rows.texts, rows.nodes)
        slots = slots_of(duplicate_keys(words), rows.groups, self.seed)
        evidence = self.panel.evidence(rows.texts, rows.nodes, slots, settled.limits)
        beliefs = self.odds.beliefs(evidence)
        beliefs = self.correction(evidence, beliefs) if self.correction else beliefs
        found = self._by_evidence(evidence, beliefs)
        self._hold_back(found, rows, evidence, beliefs, np.diff(words.row_starts) == 0)
        self._overrule(found, rows.nodes, settled, beliefs)
        return found

    def _by_evidence(self, evidence: Evidence, beliefs: Beliefs) -> Verdicts:
        given, (wrong, proven, rivals, recovered) = evidence.given, beliefs
        found = Verdicts(np.full(len(given), Reason.PLAUSIBLE), wrong.copy(), proven.copy(), given.copy(), 1 - wrong)
        found.set(related(self.tree, evidence.top, given), Reason.FITS)
        found.set(self.tree.contains(given, evidence.top) & (given != evidence.top), Reason.COARSE)
        doubted, sureness = wrong >= self.doubt, beliefs.sureness
        found.set(doubted, Reason.MISFIT, suggestions=-1)
        likely = np.minimum(wrong * recovered, SURE - 0.01)  # It would be a repair, were all of it proven.
        found.set(doubted & (recovered >= _WORTH_SUGGESTING), Reason.LIKELIER, suggestions=rivals, confidences=likely)
        sure = doubted & (sureness >= SURE) & ~self.guards.fragile[given]
        found.set(sure, Reason.ELSEWHERE, confidences=sureness)
        found.set(
            sure & (self.odds.noise.proven(rivals, given) > self.odds.noise.scattered(rivals, given)), Reason.LEAK
        )
        return found

    def _hold_back(self, found: Verdicts, rows: Rows, evidence: Evidence, beliefs: Beliefs, is_empty: Array) -> None:
        """Withdraw the verdicts that rest on too little, and point out the outliers."""
        unjudged = {"wrong": self.base_rate, "suggestions": -1.0}
        unknown, is_doubted = is_unknown(evidence), beliefs.wrong >= self.doubt
        fits = found.reasons <= Reason.COARSE
        found.set(self.guards.rare[rows.nodes] & ~fits, Reason.RARE, **unjudged)
        found.set(unknown, Reason.UNKNOWN, **unjudged)
        outliers = self.guards.outliers(evidence, fits) & (unknown | ~is_doubted)
        found.set(outliers, Reason.OUTLIER, wrong=np.maximum(beliefs.wrong, self.doubt), suggestions=-1)
        found.set(is_empty, Reason.NO_TEXT, **unjudged)
        guesses = np.where(unknown | (beliefs.recovered < _WORTH_SUGGESTING), -1, beliefs.rivals)
        found.set(
            rows.nodes < 0, Reason.NO_NODE, wrong=self.base_rate, suggestions=guesses, confidences=beliefs.recovered
        )
        found.set(rows.labels.is_null().to_numpy(zero_copy_only=False), Reason.NO_LABEL)

    def _overrule(self, found: Verdicts, given: Array, settled: Settled, beliefs: Beliefs) -> None:
        decided, forced, barred, _ = settled
        right, wrong = {"wrong": 0.0, "proven": 0.0}, {"wrong": 1.0, "proven": 1.0}
        limited = barred & (given >= 0)
        found.set(limited, Reason.BARRED, suggestions=beliefs.rivals, confidences=beliefs.recovered, **wrong)
        found.set(limited & (beliefs.recovered >= SURE), Reason.LIMITED)
        found.set(forced >= 0, Reason.BY_RULE, suggestions=given, confidences=1, **right)
        found.set((forced >= 0) & barred, Reason.FORCED, suggestions=forced, **wrong)
        found.set(decided >= 0, Reason.CONFIRMED, suggestions=decided, confidences=1, **right)
        found.set((decided >= 0) & (decided != given), Reason.DECIDED, **wrong)
