"""Sending a large object, such as a function that holds a model, to Spark's executors once."""

import pickle
import uuid
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sortal.integrations.packing import Parcel


def shipped_to(session: Any, value: object) -> Callable[[], Any]:
    """A small function that gives the value on an executor."""
    if "connect" not in type(session).__module__:
        return partial(getattr, session.sparkContext.broadcast(Parcel(value)), "value")
    # Spark Connect has no broadcast, and limits the size of a function. A file is uploaded in pieces.
    with TemporaryDirectory() as folder:
        path = Path(folder, f"sortal-{uuid.uuid4().hex}")
        path.write_bytes(pickle.dumps(Parcel(value)))
        session.addArtifact(str(path), file=True)
    return partial(_from_artifact, path.name)


@lru_cache(maxsize=1)
def _from_artifact(name: str) -> Any:
    from pyspark import SparkFiles

    return pickle.loads(Path(SparkFiles.get(name)).read_bytes())
