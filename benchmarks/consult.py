"""Accuracy of `consult` and `synonyms`, with the kept replies of a strong language model that saw only the requests.

The commands run through their batch files, which are answered from data/consult/. An answer is kept under a hash of
its step and its item's text, so it serves a later classifier too. A kept choice counts only if the shortlist still
offers it.

The replies are model-written: data/consult/README.md says how, and what flatters them.
To keep new replies: `python -m benchmarks.consult keep SET REQUESTS REPLIES`.
"""

import json
import logging
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import sortal
from benchmarks.common import DATA, OWN_DATA, markdown
from benchmarks.reference import half_of
from sortal.consulting.prompts import CONFIDENCES
from sortal.consulting.protocol import answers_in, digest

KEPT, ROWS, LLM = OWN_DATA / "consult", 300, "strong-model"
OWN_TEXT = "{text}"  # Stands for a row's text where an answer repeats it, so that none is kept here.


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def items_of(request):
    return json.loads(request["body"]["messages"][-1]["content"])


def key_of(request, item):
    step = request["custom_id"].partition("-")[0]
    return digest(step, item.get("text") or [item["class"], item.get("above"), item["count"]])[:16]


def answer_requests(requests, replies, answer):
    """Write a batch's output file. `answer` takes a request and one of its items, and gives an answer or None."""
    with replies.open("w", encoding="utf-8") as file:
        for request in lines_of(requests):
            content = json.dumps({number: answer(request, item) for number, item in items_of(request).items()})
            response = {"status_code": 200, "body": {"choices": [{"message": {"content": content}}]}}
            print(json.dumps({"custom_id": request["custom_id"], "response": response, "error": None}), file=file)


def in_batches(function, source, output, answer, **options):
    """Run a command again and again, until it has nothing left to ask."""
    requests, replies = output.with_suffix(".requests.jsonl"), output.with_suffix(".replies.jsonl")
    replies.write_bytes(b"")
    while True:
        written = function(source, output=output, llm=LLM, requests=requests, replies=replies, **options)
        if not written.summary["waiting"]:
            return written.summary
        answer_requests(requests, replies, answer)


def kept_answers(name):
    path = KEPT / f"{name}.jsonl"
    return {line.pop("key"): line for line in lines_of(path)} if path.exists() else {}


def replaying(name):
    kept = kept_answers(name)

    def answer(request, item):
        found = kept.get(key_of(request, item))
        return found and {k: v.replace(OWN_TEXT, item["text"]) if isinstance(v, str) else v for k, v in found.items()}

    return answer


def words_of(text):
    return tuple(re.findall(r"\w+", text.lower()))


def keep(name, requests, replies):
    kept, completions = kept_answers(name), {line["custom_id"]: line["response"]["body"] for line in lines_of(replies)}
    files = (DATA / name).glob("*.parquet")
    real = {words_of(text) for file in files for text in pq.read_table(file, columns=["text"])["text"].to_pylist()}
    for request in lines_of(requests):
        schemas = request["body"]["response_format"]["json_schema"]["schema"]["properties"].values()
        answers = answers_in(completions.get(request["custom_id"]), [schema["properties"] for schema in schemas])
        for item, answer in zip(items_of(request).values(), answers, strict=True):
            for field in {"name", "category"} & set(answer or ()):
                answer[field] = re.sub(re.escape(item["text"].strip()), OWN_TEXT, answer[field], flags=re.I)
            if answer and "names" in answer:
                answer["names"] = [text for text in answer["names"] if words_of(text) not in real]
            if answer:
                kept[key_of(request, item)] = answer
    KEPT.mkdir(exist_ok=True)
    lines = (json.dumps({"key": key} | kept[key], ensure_ascii=False) + "\n" for key in sorted(kept))
    (KEPT / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")


def customs_rows(name, half="report"):
    """Texts and their headings. No row of hscodecomp was studied: it has too few to be split."""
    table = pq.read_table(DATA / "customs" / f"{name}.parquet")
    rows = enumerate(zip(table["text"].to_pylist(), table.column(1).to_pylist(), strict=True))
    labels = {text: label[:4] for row, (text, label) in rows if name == "hscodecomp" or half_of(row) == half}
    texts = sorted(labels, key=digest)[:ROWS]
    return texts, np.array([labels[text] for text in texts])


def final_codes(path):
    """Each row's code or, where Sortal is unsure, its guess. A language model's "no code fits" stands."""
    rows = pq.read_table(path).to_pylist()
    return [
        row["sortal_code"] or "" if row.get("sortal_decided") == "llm" else row["sortal_guess"] or "" for row in rows
    ]


def customs(name, folder):
    texts, headings = customs_rows(name)

    def right(path):
        return np.array([code[:4] for code in final_codes(path)]) == headings

    coded, output = folder / f"{name}.parquet", folder / f"{name}-consulted.parquet"
    sortal.classify(pa.table({"text": texts}), output=coded)
    line = [name, f"{right(coded).mean():.1%}"]
    for number, options in enumerate([{"budget": 100}, {"budget": ROWS}, {"budget": ROWS, "sure": 1, "rounds": 1}]):
        store = folder / f"{name}-{number}.sqlite"
        summary = in_batches(sortal.consult, coded, output, replaying(name), store=store, **options)
        line.append(f"{right(output).mean():.1%} ({summary['answered']} of {summary['asked']} answered)")
    stated = np.array(pq.read_table(output)["sortal_confidence"].to_pylist())
    by_llm = np.array(pq.read_table(output)["sortal_decided"].to_pylist()) == "llm"
    groups = [by_llm & (stated == confidence) for confidence in CONFIDENCES.values()]
    return [*line, ", ".join(f"{right(output)[group].sum()} of {group.sum()}" for group in groups)]


def taxonomy_of(name):
    """A set's own tree, or else its labels with spaces for underscores."""
    if (path := DATA / name / "taxonomy.csv").exists():
        return sortal.Taxonomy.read(path)
    labels = sorted(set(pq.read_table(DATA / name / "train.parquet", columns=["label"])["label"].to_pylist()))
    return sortal.Taxonomy.from_rows(labels, [None] * len(labels), [label.replace("_", " ") for label in labels])


def synonyms(name, folder):
    tree, catalogue = taxonomy_of(name), folder / f"{name}-synonyms.csv"
    in_batches(sortal.synonyms, tree, catalogue, replaying(name))
    models = sortal.train(taxonomy=tree), sortal.train(taxonomy=tree, catalogue=catalogue)
    before, after = (model.evaluate(DATA / name / "test.parquet")["accuracy"] for model in models)
    return [name, f"{before:.1%}", f"{after:.1%}", f"{(after - before) * 100:+.1f}"]


def main(folder):
    logging.getLogger("sortal").setLevel(logging.ERROR)
    markdown(
        ["By heading", "hs alone", "Budget 100", "Budget 300", "Every text", "Right when high, medium, low"],
        [customs(name, folder) for name in ("parcels", "hscodecomp")],
    )
    markdown(["Set", "Names alone", "With synonyms", "Points"], [synonyms(n, folder) for n in ("offers", "banking77")])


if __name__ == "__main__":
    if sys.argv[1:2] == ["keep"]:
        keep(*sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
