"""From what the user brings to a Dataset on this machine."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from truerate.encoding.chunks import Chunks, id_columns
from truerate.encoding.column_roles import CASE, column_roles
from truerate.encoding.dataset import Dataset
from truerate.encoding.encoder import Encoded, Encoder
from truerate.encoding.label_sets import OneColumn
from truerate.encoding.merged_cases import merge_cases
from truerate.encoding.scan import Chunk, Scan, scan_chunk
from truerate.encoding.scanned_rows import Locate, ScannedRows
from truerate.encoding.task_choice import key_option, possible_tasks
from truerate.encoding.unit_ids import distinct_rows, repetition, without_ids
from truerate.engine.batch import Batch
from truerate.engine.local import LocalSlices
from truerate.engine.store import Store
from truerate.errors import HoldsLists
from truerate.options import EvaluateOptions

if TYPE_CHECKING:
    from truerate.encoding.joins import JoinedChunks


def prepare(data: Any, options: EvaluateOptions, tasks: Sequence[Any]) -> Dataset:
    """`data` is files, a frame, or None where the options hold the arrays."""
    try:
        return _prepare(data, options, tasks)
    except (OneColumn, HoldsLists) as error:
        from truerate.io.repeated_files import can_read_twice

        # Only the first rows show whether the outcomes are several labels a row, so start again with the right task.
        of_sets = [task for task in tasks if any(column.holds == "sets" for column in task.columns)]
        is_outcome = isinstance(options.actual, str) and error.column == options.actual
        if not (of_sets and is_outcome and options.task is None and can_read_twice(data)):
            raise
        if isinstance(error, OneColumn):
            tasks = [task for task in tasks if task not in of_sets]
        elif options.changed("score", "predicted"):
            options = replace(options, task=of_sets[0].name)
        else:
            raise
    return _prepare(data, options, tasks)


def _prepare(data: Any, options: EvaluateOptions, tasks: Sequence[Any]) -> Dataset:
    ids = id_columns(options) if data is not None else []
    chunks: Chunks | JoinedChunks
    # One column of ids needs no join where they may repeat.
    has_ids = len(ids) > 1 or (ids and key_option(possible_tasks(options, tasks)) != "row")
    if has_ids or options.changed("outcomes", "model_column", "model_per_file"):
        from truerate.encoding import joins

        chunks = joins.JoinedChunks(data, options, tasks)
    else:
        chunks = Chunks(data, column_roles(options, tasks, has_table=data is not None), options)
    dataset = encode_chunks(chunks, options)
    dataset.unmatched = chunks.unmatched
    if ids:
        dataset.settings["columns"]["row"] = ", ".join(ids)
    dataset.record_sources(chunks.notes, chunks.files)
    dataset.others = (
        chunks.others if chunks.others is None or dataset.kept is None else chunks.others[dataset.kept]
    )
    return dataset


def encode_chunks(chunks: Iterable[Chunk], options: EvaluateOptions) -> Dataset:
    """All chunks are scanned before the first is encoded, since the last may bring a new class."""
    scan, waiting, store = Scan(), deque[tuple[Callable[[], ScannedRows], Locate]](), Store()
    for chunk in chunks:
        scanned, of_chunk = scan_chunk(chunk, options)
        scan += of_chunk
        scan.check_limits()
        # The first chunk counts as no bytes, so that a table which came whole is never written to disk.
        waiting.append((store.keep(scanned, scanned.nbytes if waiting else 0), chunk.locate))
    encoder, spills = Encoder(scan, chunk.roles, options), len(waiting) > 1
    del chunk, scanned, store

    def encoded() -> Iterator[Encoded]:
        while waiting:
            fetch, locate = waiting.popleft()
            yield encoder.encode(fetch(), locate)

    return local_dataset(encoder, scan, encoded(), spills=spills)


def _merged(chunk: Encoded, encoder: Encoder, tally: Counter[str]) -> Encoded:
    """Rows with ids are read as one chunk, so no case is split. Messages place a case at its first row."""
    rows = chunk.rows
    cases, first, own = merge_cases(chunk.batch, encoder.roles, encoder.encoding.merge, rows.place)
    tally.update(own)
    return Encoded(cases, ScannedRows({}, first if rows.kept is None else rows.kept[first]), chunk.skipped)


def local_dataset(
    encoder: Encoder, scan: Scan, chunks: Iterable[Encoded], *, spills: bool = False
) -> Dataset:
    skipped, last = scan.skipped.copy(), list[Encoded]()
    row, has_folds = encoder.roles.extras.get("row"), "fold" in encoder.roles.extras

    tally = Counter[str]()

    def batches() -> Iterator[tuple[int, Batch]]:
        for chunk in chunks:
            if CASE in encoder.roles.extras and len(chunk.batch):
                chunk = _merged(chunk, encoder, tally)
            last[:] = [chunk]
            skipped.update(chunk.skipped)
            yield 0, chunk.batch if has_folds or row is None else without_ids(chunk.batch, row.name)

    rows = LocalSlices(batches(), spills=spills)
    dataset = encoder.dataset(replace(scan, skipped=skipped), rows, last[0].batch, tally)
    dataset.kept = last[0].rows.kept
    if row and has_folds:
        batch = last[0].batch
        dataset.layout = replace(
            dataset.layout, repetition=repetition(batch.rows, distinct_rows(batch), row.name)
        )
    return dataset
