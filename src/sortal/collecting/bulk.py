"""Bulk files: downloaded from where they broke off, cut down to the wanted fields, then deleted."""

import re
from contextlib import suppress
from pathlib import Path

import httpx
import pyarrow as pa
import pyarrow.parquet as pq

from sortal.collecting.client import TransientError, Unavailable, check_status
from sortal.collecting.fields import Fields, changed_error, from_strings, stacked
from sortal.collecting.run import Run
from sortal.collecting.services import FILES, FILES_ROOT
from sortal.errors import InputError
from sortal.tables import atomic_path, open_table


def bulk_file(run: Run, path: str, fields: Fields, warn: bool = True) -> Path:
    """A Parquet file of the wanted fields of a file in the repository. With `warn`, absent optional ones are noted."""
    raw = run.state.files / Path(path).name
    reduced = raw.with_name(f"{raw.name}.parquet")
    if not reduced.exists():
        url = run.client.url(FILES, FILES_ROOT + path)
        _download(run, url, raw)
        try:
            with atomic_path(reduced) as temporary:
                _reduce(run, url, raw, fields, temporary, run.result.warnings if warn else set())
        except InputError as error:
            if isinstance(error.__cause__, OSError):
                raise
            raw.unlink()
            raise Unavailable(f"{url} cannot be read: {error}") from error
    raw.unlink(missing_ok=True)
    return reduced


def _reduce(run: Run, url: str, raw: Path, fields: Fields, target: Path, warnings: set[str]) -> None:
    source = open_table(raw)
    names = [name for field in fields.values() if (name := field.among(source.schema.names))]
    if not names:
        raise changed_error(url, f"the field {next(iter(fields.values())).name!r} is absent")
    with (
        pq.ParquetWriter(target, stacked([], fields).schema, compression="zstd") as writer,
        run.bar(f"Reading {raw.name}", None, " rows") as bar,
    ):
        for batch in source.batches(names):
            writer.write_table(from_strings(pa.table(batch), fields, url, warnings))
            bar.update(len(batch))


def _download(run: Run, url: str, target: Path) -> None:
    """A large file may break off many times, so the tries start afresh as long as it grows."""
    partial = target.with_name(f"{target.name}.partial")
    partial.touch()
    while not target.exists():
        size = partial.stat().st_size
        try:
            run.client.retrying(FILES, url, lambda: _fetch_rest(run, url, partial))
        except Unavailable:
            if partial.stat().st_size <= size:
                raise
        else:
            partial.replace(target)
    partial.unlink(missing_ok=True)


def _fetch_rest(run: Run, url: str, partial: Path) -> None:
    """`If-Range` makes the server send the whole file if it was replaced since the first part came."""
    have, saved = partial.stat().st_size, run.state.get(url)
    version = saved["version"][0].as_py() if saved is not None else ""
    headers = {"Accept-Encoding": "identity"}
    if have and version:
        headers |= {"Range": f"bytes={have}-", "If-Range": version}
    with run.client.http.stream("GET", url, headers=headers) as reply:
        if reply.status_code != 416:
            check_status(reply)
        if "html" in reply.headers.get("Content-Type", "") and reply.is_success:
            raise TransientError("the reply is a web page, not the file")
        start, total = _extent(reply)
        if reply.status_code == 416 or (start and (start != have or _version(reply) not in ("", version))):
            partial.write_bytes(b"")
            raise TransientError("the file was replaced while it came")
        with (
            partial.open("ab" if start else "wb") as stream,
            run.bar(partial.stem, total, "B", initial=start, unit_scale=True) as bar,
        ):
            if not start:
                run.state.put(url, pa.table({"version": [_version(reply)]}))
            for chunk in reply.iter_bytes():
                bar.update(stream.write(chunk))
    if (size := partial.stat().st_size) < (total or 1):
        raise TransientError(f"the file broke off after {size:,} bytes")


def _extent(reply: httpx.Response) -> tuple[int, int | None]:
    """Where the reply starts in the file, and the size of the whole file if it is given."""
    if part := re.fullmatch(r"bytes (\d+)-\d+/(\d+)", reply.headers.get("Content-Range", "")):
        return int(part[1]), int(part[2])
    with suppress(KeyError, ValueError):
        return 0, int(reply.headers["Content-Length"])
    return 0, None


def _version(reply: httpx.Response) -> str:
    tag = str(reply.headers.get("ETag", ""))
    return tag if tag.startswith('"') else str(reply.headers.get("Last-Modified", ""))
