"""fastText's supervised classifier."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import fasttext
import numpy as np

from sortal.baselines.task import Predictor, Task, trained
from sortal.baselines.text import Texts, cleaned
from sortal.core import Array

_PREFIX = "__label__"


@dataclass
class FastText:
    """`fit` and `predict` take raw texts. To time the library alone, call `write`, `fit_file` and `predict_cleaned`."""

    loss: str = "softmax"
    ngrams: int = 2
    epochs: int = 25
    rate: float = 0.5
    subwords: bool = False  # Pieces of three to five letters.
    threads: int = 1
    seed: int = 0

    def fit(self, texts: Texts, labels: Any) -> Self:
        with tempfile.TemporaryDirectory() as folder:
            return self.fit_file(self.write(texts, labels, Path(folder, "rows.txt")))

    def predict(self, texts: Texts) -> Array:
        return self.predict_cleaned(cleaned(texts))

    def write(self, texts: Texts, labels: Any, path: Path) -> Path:
        """Write the training file: cleaned, and shuffled because fastText learns in the order of its lines."""
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        lines, order = cleaned(texts), np.random.default_rng(self.seed).permutation(len(numbers))
        with path.open("w", encoding="utf-8") as file:
            file.writelines(f"{_PREFIX}{numbers[row]} {lines[row]}\n" for row in order)
        return path

    def fit_file(self, path: Path) -> Self:
        """Train on the file that `write` wrote."""
        self.model_ = fasttext.train_supervised(
            str(path),
            loss=self.loss,
            wordNgrams=self.ngrams,
            epoch=self.epochs,
            lr=self.rate,
            thread=self.threads,
            seed=self.seed,
            verbose=0,
            **({"minn": 3, "maxn": 5} if self.subwords else {}),
        )
        return self

    def predict_cleaned(self, lines: list[str]) -> Array:
        """The label of each text that `cleaned` gave."""
        answers, _ = self.model_.predict(lines)
        labels: Array = self.classes_[[int(answer[0][len(_PREFIX) :]) for answer in answers]]
        return labels

    def size(self) -> int:
        """The bytes of the saved model."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.bin")
            self.model_.save_model(str(path))
            return path.stat().st_size


def fast_text(task: Task, catalogue: bool = False, **setting: Any) -> Predictor:
    return trained(FastText(**setting, threads=task.threads, seed=task.seed), task, catalogue)
