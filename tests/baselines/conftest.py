import random

import pyarrow as pa
import pytest

from sortal.baselines import scoring, trials
from sortal.baselines.methods import methods_for
from sortal.taxonomy import Taxonomy

GOODS = {
    "F1": ("F", "apple", "apple gala fuji orchard"),
    "F2": ("F", "cheese", "cheese cheddar brie gouda"),
    "T1": ("T", "hammer", "hammer claw mallet sledge"),
    "T2": ("T", "wrench", "wrench spanner socket torque"),
}
FILLERS = ["large", "small", "fresh", "blue", "cheap", "best", "plain", "local", "extra", "prime", "basic", "solid"]


@pytest.fixture
def tree():
    parents, names, _ = zip(*GOODS.values(), strict=True)
    return Taxonomy.from_rows(["F", "T", *GOODS], [None, None, *parents], ["food", "tools", *names])


@pytest.fixture
def goods():
    """Makes rows of four classes that are easy to tell apart. Each text has its class's name."""

    def make(rows=200, seed=0):
        draw, labels = random.Random(seed), [list(GOODS)[row % 4] for row in range(rows)]
        words = [GOODS[label][2].split() for label in labels]
        texts = [" ".join([own[0], *draw.sample(own[1:], 2), *draw.sample(FILLERS, 2)]) for own in words]
        return pa.table({"text": texts, "label": labels})

    return make


@pytest.fixture
def run_method():
    """Runs one method on a problem's test in this process: its answers and their figures."""

    def run(splits, name, **setting):
        method = methods_for(splits.test.task, [name])[-1]
        answers, _ = list(trials.final(method, splits.test, method.defaults | setting))[-1]
        return answers, scoring.figures(splits.test, answers)

    threads = pa.cpu_count()
    yield run
    pa.set_cpu_count(threads)
