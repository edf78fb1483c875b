"""A comparison of methods, as a table for the terminal and as a page. It reads what `compare --json` prints."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from markupsafe import Markup

from sortal.evaluation.summary import aligned
from sortal.reporting.charts import Axis, bar_chart, line_chart
from sortal.reporting.page import number, percent, render

Summary = dict[str, Any]
Result = dict[str, Any]
Column = tuple[str, Callable[[Result], str]]

_TITLES = {
    "sortal": ("Sortal with its defaults", "Sortal com os padrões"),
    "sortal-encoder": ("Sortal with the encoder", "Sortal com o codificador"),
    "sgd-hinge": ("Out-of-core SGD, hinge loss", "SGD em blocos, perda hinge"),
    "sgd-squared-hinge": ("Out-of-core SGD, squared hinge loss", "SGD em blocos, perda hinge quadrática"),
    "sgd-modified-huber": ("Out-of-core SGD, modified Huber loss", "SGD em blocos, perda de Huber modificada"),
    "sgd-logistic": ("Out-of-core SGD, logistic loss", "SGD em blocos, perda logística"),
    "svm": ("Linear SVM on words and characters", "SVM linear com palavras e caracteres"),
    "forest": ("Random forest", "Floresta aleatória"),
    "network": ("Small neural network", "Rede neural pequena"),
    "fasttext": ("fastText", "fastText"),
    "tfidf": ("TF-IDF cosine to the names", "Cosseno de TF-IDF com os nomes"),
    "lsa": ("Cosine to the names in LSA space", "Cosseno com os nomes no espaço LSA"),
    "lda": ("Cosine to the names in LDA space", "Cosseno com os nomes no espaço LDA"),
    "hdp": ("Cosine to the names in HDP space", "Cosseno com os nomes no espaço HDP"),
    "embedding": ("Word-vector similarity to the names", "Semelhança com os nomes por vetores de palavras"),
    "one-class-svm": ("A one-class SVM per class", "Uma SVM de classe única por classe"),
    "cleanlab": ("cleanlab over logistic regression", "cleanlab com regressão logística"),
    "k-means": ("k-means from random centres", "k-means com centros aleatórios"),
    "k-means++": ("k-means++", "k-means++"),
    "agglomerative": ("Agglomerative clustering", "Agrupamento aglomerativo"),
}
_STOPS = {
    "time limit": ("hit the time limit", "atingiu o limite de tempo"),
    "memory limit": ("hit the memory limit", "atingiu o limite de memória"),
    "failed": ("failed", "falhou"),
}


class ComparisonView:
    """The table and the sentences of one comparison, in English or Portuguese."""

    def __init__(self, summary: Summary, language: str = "en") -> None:
        self.summary, self.language, self.job = summary, language, summary["job"]
        self.number, self.percent = partial(number, language=language), partial(percent, language=language)
        self.finished = [result for result in summary["methods"] if result["status"] == "done"]

    def say(self, english: str, portuguese: str) -> str:
        return portuguese if self.language == "pt" else english

    def title(self, result: Result) -> str:
        return self.say(*_TITLES[result["method"]])

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Headings, and a row for each method."""
        own = {"audit": self._audit_columns, "cluster": self._cluster_columns}.get(self.job, self._coding_columns)
        columns: list[Column] = [(self.say("Method", "Método"), lambda result: result["method"]), *own()]
        columns.append((self.say("Peak MB", "Pico, MB"), lambda result: self.number(_megabytes(result))))
        rows = [[write(result) for _, write in columns] for result in self.summary["methods"]]
        for row, result in zip(rows, self.summary["methods"], strict=True):
            row[1] = row[1] if result["status"] == "done" else self.say(*_STOPS[result["status"]])
        return [heading for heading, _ in columns], rows

    def conditions(self) -> str:
        """What was compared, and on how many rows."""
        given = self.summary
        rows, whole, held = (self.number(given[key]) for key in ("rows", "input_rows", "validation_rows"))
        opening = {
            "labels": (f"Trained on {whole} labelled rows", f"Treino com {whole} linhas rotuladas"),
            "no-labels": ("Coded with no labelled rows", "Codificação sem linhas rotuladas"),
            "audit": (f"Audited {whole} rows", f"Auditoria de {whole} linhas"),
            "cluster": (
                f"Grouped {whole} rows with k = {given['k']}",
                f"Agrupamento de {whole} linhas, k = {given['k']}",
            ),
        }[self.job]
        scored = self.say(*opening) + self.say(f", and scored on {rows}.", f", com avaliação em {rows}.")
        if not given["validation_rows"] or not given["search_limit"]:
            return scored + self.say(" Each method has its default setting.", " Cada método usa seu ajuste padrão.")
        return scored + self.say(
            f" Settings were chosen on {held} other rows.", f" Ajustes escolhidos em outras {held}."
        )

    def notes(self) -> list[str]:
        """Everything that qualifies a figure."""
        notes, names = [], {result["method"] for result in self.summary["methods"]}
        if self.summary["planted"]:
            count = self.number(self.summary["planted"])
            english = f"With no true labels, the given ones were taken as true and {count} were made wrong."
            notes.append(self.say(english, f"Sem rótulos verdadeiros, valeram os dados, e {count} foram trocados."))
        if names & {"embedding", "one-class-svm"} and not self.summary["word_vectors"]:
            english = "Word vectors were learnt from these texts; a file of vectors or an encoder gives better ones."
            notes.append(
                self.say(english, "Vetores de palavras aprendidos destes textos; um arquivo de vetores seria melhor.")
            )
        return notes + [note for result in self.summary["methods"] for note in self._stops(result)]

    def setting(self, setting: dict[str, Any]) -> str:
        words = {True: self.say("yes", "sim"), False: self.say("no", "não")}
        return ", ".join(
            f"{key}={words[value] if isinstance(value, bool) else value}" for key, value in setting.items()
        )

    def score(self, value: float | None) -> str:
        """A figure of the kind that this job is judged by."""
        return self.number(value, 3) if self.job in ("audit", "cluster") else self.percent(value)

    def charts(self) -> list[Markup]:
        key, name = {"audit": ("f1", "F1"), "cluster": ("ami", "AMI")}.get(
            self.job, ("accuracy", self.say("Accuracy", "Acurácia"))
        )
        seconds = partial(self.number, decimals=2)
        charts = [self._bars(name, key, self.score, 1), self._bars(self.say("Seconds", "Segundos"), "seconds", seconds)]
        if curves := {result["method"]: result["roc"] for result in self.finished if result.get("roc")}:
            share = partial(self.percent, decimals=0)
            across = Axis(self.say("Right labels flagged", "Rótulos certos sinalizados"), write=share)
            up = Axis(self.say("Wrong labels flagged", "Rótulos errados sinalizados"), write=share)
            charts.append(line_chart("ROC", curves, across, up, diagonal=True))
        return [chart for chart in charts if chart]

    def _bars(self, title: str, key: str, write: Callable[[float], str], most: float | None = None) -> Markup:
        bars = [(result["method"], result[key]) for result in self.finished if result[key] is not None]
        return bar_chart(title, bars, write, most) if bars else Markup()

    def _stops(self, result: Result) -> list[str]:
        name, notes = result["method"], []
        if result["search"] in _STOPS:
            stop, tried = self.say(*_STOPS[result["search"]]), len(result["trials"])
            english = f"{name}: its search {stop}; settings tried: {tried}."
            notes.append(self.say(english, f"{name}: a busca {stop}; ajustes testados: {tried}."))
        if result["status"] in _STOPS:
            cause = {
                "time limit": f"{self.summary['time_limit']:g} s",
                "memory limit": f"{self.number(self.summary['memory_limit'] / 2**20)} MB",
            }.get(result["status"], result["message"].rstrip("."))
            notes.append(f"{name} {self.say(*_STOPS[result['status']])}: {cause}.")
        return notes

    def _figure(self, english: str, portuguese: str, key: str, decimals: int | None = None) -> Column:
        """A percentage, or a number with so many decimals."""
        write = self.percent if decimals is None else partial(self.number, decimals=decimals)
        return self.say(english, portuguese), lambda result: write(result.get(key))

    def _by_level(self, name: str, key: str) -> list[Column]:
        def write(level: int, result: Result) -> str:
            return self.score(result["levels"][level][key] if result.get("levels") else None)

        depth, word = self.summary["depth"], self.say("level", "nível")
        return [(f"{name}, {word} {at + 1}" if depth > 1 else name, partial(write, at)) for at in range(depth)]

    def _gap(self, result: Result) -> str:
        if "gap" not in result:
            return self.number(None)
        gap, margin = (self.number(100 * result[key], 1) for key in ("gap", "gap_margin"))
        return f"{'+' * (result['gap'] > 0)}{gap} ± {margin}"

    def _coding_columns(self) -> list[Column]:
        return [
            *self._by_level(self.say("Accuracy", "Acurácia"), "accuracy"),
            (self.say("Against Sortal", "Frente ao Sortal"), self._gap),
            ("Macro F1", lambda result: self.percent(result["levels"][-1]["macro_f1"] if "levels" in result else None)),
            self._figure("Train s", "Treino, s", "train_seconds", 2),
            self._figure("Classify s", "Classificação, s", "predict_seconds", 2),
        ]

    def _audit_columns(self) -> list[Column]:
        return [
            self._figure("F1", "F1", "f1", 3),
            self._figure("Precision", "Precisão", "precision"),
            self._figure("Recall", "Revocação", "recall"),
            self._figure("Avg precision", "Precisão média", "average_precision", 3),
            self._figure("ROC AUC", "AUC da ROC", "roc_auc", 3),
            self._figure("Errors before", "Erros antes", "errors_before"),
            self._figure("After repair", "Após correção", "errors_after"),
            self._figure("Repairs right", "Correções certas", "repairs_right"),
            self._figure("Seconds", "Segundos", "seconds", 2),
        ]

    def _cluster_columns(self) -> list[Column]:
        return [
            *self._by_level("AMI", "ami"),
            self._figure("Clusters", "Grupos", "clusters", 0),
            self._figure("Largest", "Maior", "largest"),
            self._figure("Left out", "De fora", "left_out"),
            self._figure("Seconds", "Segundos", "seconds", 2),
        ]


def comparison_text(summary: Summary) -> str:
    view = ComparisonView(summary)
    headings, rows = view.table()
    lines = list(aligned([headings, *rows], left=1))
    settings = [f"{r['method']}: {view.setting(r['setting'])}" for r in summary["methods"] if r["setting"]]
    return "\n\n".join("\n".join(part) for part in ([view.conditions()], lines, view.notes(), settings) if part)


def comparison_page(summary: Summary, files: Sequence[str], language: str = "en") -> str:
    view = ComparisonView(summary, language)
    title = view.say("Methods compared", "Comparação de métodos")
    return render("compare.html", title, language, summary=summary, files=files, view=view, say=view.say)


def _megabytes(result: Result) -> float | None:
    return result["peak_memory"] / 2**20 if result["peak_memory"] else None
