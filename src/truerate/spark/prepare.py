"""From a Spark frame to a Dataset whose rows stay on the cluster."""

import operator
import pickle
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from truerate.encoding.chunks import Chunks, id_columns
from truerate.encoding.column_roles import CASE, ColumnRoles
from truerate.encoding.dataset import Dataset
from truerate.encoding.encoder import Encoder
from truerate.encoding.join_rules import without_joins
from truerate.encoding.merged_cases import USED_CASES, merge_cases
from truerate.encoding.scan import Scan, scan_chunk
from truerate.encoding.scanned_rows import ScannedRows
from truerate.encoding.task_choice import key_option, possible_tasks
from truerate.encoding.unit_ids import distinct_rows, repetition, unit_hashes
from truerate.engine.batch import Array, Batch
from truerate.errors import InputError, flag
from truerate.io.table import locate_row
from truerate.options import EvaluateOptions
from truerate.results.notes import Note
from truerate.results.wording import counted
from truerate.spark import blocks
from truerate.spark.blocks import Block
from truerate.spark.cluster import Cluster, merged, tasks
from truerate.spark.columns import Selection, as_matrix, require_spark_names, select
from truerate.spark.joins import joined
from truerate.spark.outer_joins import as_one_table
from truerate.spark.slices import SparkSlices
from truerate.spark.units import by_units
from truerate.tasks.registry import TASKS

_ON_ONE_MACHINE = "write the columns to Parquet and evaluate the files on one machine"
_LOCAL_ONLY = {
    "weak_spots": f"Compare segments with {flag('by')}, or {_ON_ONE_MACHINE}.",
    "model_per_file": f"Put the files in one frame, with a column for {flag('model_column')}.",
}


@dataclass
class _Step:
    """What the driver learns from a step. Errors travel here, to arrive without Spark's traceback."""

    scan: Scan = field(default_factory=Scan)
    nbytes: int = 0
    notes: frozenset[Note] = frozenset()
    checksums: dict[int, int] = field(default_factory=dict)
    # An empty batch, which shows the columns and types that all have.
    sample: Batch | None = None
    # The partition, the chunk's first row and the message of the earliest error.
    error: tuple[int, int, str] | None = None
    tally: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "_Step") -> "_Step":
        return _Step(
            self.scan + other.scan,
            self.nbytes + other.nbytes,
            self.notes | other.notes,
            self.checksums | other.checksums,
            other.sample if self.sample is None else self.sample,
            min(filter(None, (self.error, other.error)), default=None),
            self.tally + other.tally,
        )


class _ScannedChunk(NamedTuple):
    partition: int
    start: int
    scanned: ScannedRows


@contextmanager
def prepare_spark(data: Any, options: EvaluateOptions) -> Iterator[Dataset]:
    """The rows stay cached until the block ends."""
    _refuse_what_is_local(options)
    _refuse_other_frames(data)
    if type(options.outcomes).__module__.startswith("pyspark."):
        _refuse_other_frames(options.outcomes)
    ids = id_columns(options)
    absent = next((each.absent for task in possible_tasks(options, TASKS) for each in task.columns), None)
    if absent is not None and options.changed("outcomes", "model_column", "row"):
        require_spark_names(replace(options, outcomes=None, model_column=None, row=None))
        table, plain, unmatched = as_one_table(data, options, absent)
        with _prepared(table, select(table, plain), plain) as dataset:
            dataset.unmatched, options.outcomes = unmatched, None
            if unmatched:
                message = f"Left out {counted(unmatched, 'outcome')} whose query no model has."
                dataset.notes.insert(0, Note("joined", message))
            yield dataset
        return
    may_repeat = options.fold is not None or key_option(possible_tasks(options, TASKS)) == "row"
    if not (options.changed("outcomes", "model_column") or len(ids) > may_repeat):
        with _prepared(data, select(data, options), options) as dataset:
            yield dataset
        return
    with (
        joined(data, options) as (selection, unmatched),
        _prepared(data, selection, without_joins(options, ids, TASKS)) as dataset,
    ):
        dataset.unmatched, dataset.settings["columns"]["row"] = unmatched, ", ".join(ids)
        # The options travel to the executors with the metrics' code, and a table cannot.
        options.outcomes = None
        yield dataset


@contextmanager
def _prepared(data: Any, selection: Selection, options: EvaluateOptions) -> Iterator[Dataset]:
    with closing(Cluster(data.sparkSession.sparkContext)) as cluster:
        scanning = partial(_scan_partition, selection.roles, options, blocks.BLOCK_BYTES)
        chunks = cluster.cache(selection.frame.mapInArrow(scanning, "step binary, chunk binary").rdd, cluster)
        first = _checked(chunks, lambda row: pickle.loads(row[0])) if chunks.getNumPartitions() else _Step()
        first.scan.check_limits()
        encoder = Encoder(first.scan, selection.roles, options)

        fewer = chunks.coalesce(cluster.tasks_for(first.nbytes))
        encoding = partial(_encode_partition, encoder, blocks.BLOCK_BYTES, fewer.getNumPartitions())
        encoded = cluster.cache(tasks(fewer, encoding), cluster)
        second = _checked(encoded, lambda item: item if isinstance(item, _Step) else _Step())
        cluster.drop(chunks)

        scan = first.scan + second.scan
        kept = tasks(
            encoded.filter(lambda item: isinstance(item, Block)), partial(blocks.unchanged, second.checksums)
        )
        rows = scan.read - scan.skipped.total()
        assert second.sample is not None
        tally = Counter[str]()
        if CASE in second.sample.columns and rows:
            together = by_units(kept.map(_keyed), cluster.tasks_for(second.nbytes), blocks.BLOCK_BYTES)
            cases = cluster.cache(together.flatMap(partial(_merged, encoder)), cluster)
            tally = _checked(cases, lambda item: item if isinstance(item, _Step) else _Step()).tally
            kept, rows = cases.filter(lambda item: isinstance(item, Block)), tally[USED_CASES]
        if second.sample.unit is not None and rows:
            kept = cluster.cache(
                by_units(kept, cluster.tasks_for(second.nbytes), blocks.BLOCK_BYTES), cluster
            )
            kept.count()
            cluster.drop(encoded)
        slices = SparkSlices(cluster, kept, rows, second.nbytes)
        dataset = encoder.dataset(scan, slices, second.sample, tally)
        if ref := selection.roles.extras.get("row"):
            sums = merged(kept, _predictions_and_rows, operator.add)
            if np.isnan(sums[1]):
                # Only hashes of the ids are left here, and the join's checks name the id.
                with joined(data, options):
                    pass
            dataset.layout = replace(dataset.layout, repetition=repetition(sums[0], sums[1], ref.name))
        dataset.notes[:0] = selection.notes + sorted(first.notes)
        yield dataset


def _keyed(block: Block) -> Block:
    """Rows are shuffled by `unit`, so the case takes that place, and the group is kept in another column meanwhile."""
    batch = block.batch
    return Block(block.number, batch.with_columns(unit=batch.columns[CASE], group=batch.unit, **{CASE: None}))


def _merged(encoder: Encoder, block: Block) -> Iterator[Block | _Step]:
    batch = block.batch
    batch = batch.with_columns(unit=batch.columns.get("group"), group=None, **{CASE: batch.unit})
    try:
        cases, _, tally = merge_cases(batch, encoder.roles, encoder.encoding.merge, lambda *_: "In some row")
    except InputError as error:
        yield _Step(error=(0, 0, str(error)))
        return
    yield Block(block.number, cases)
    yield _Step(tally=tally)


def _predictions_and_rows(block: Block) -> Array:
    return np.array([block.batch.rows, distinct_rows(block.batch)])


def _refuse_what_is_local(options: EvaluateOptions) -> None:
    for option, remedy in _LOCAL_ONLY.items():
        if (given := getattr(options, option)) is not None and given is not False:
            raise InputError(f"{flag(option)} cannot run on Spark. {remedy}")
    if options.interval == "bootstrap":
        raise InputError(
            f"{flag('interval')} cannot be bootstrap on Spark. Leave it out, or {_ON_ONE_MACHINE}."
        )


def _refuse_other_frames(frame: Any) -> None:
    from pyspark.sql import DataFrame

    if not isinstance(frame, DataFrame):
        raise InputError(
            f"A table cannot be read from this {type(frame).__name__}. Give a pyspark.sql.DataFrame; "
            "for one of pyspark.pandas, call .to_spark()."
        )
    if ".connect." in type(frame).__module__:
        raise InputError(
            "Spark Connect gives no access to the RDDs that the passes run on. "
            f"Use a classic SparkSession, or {_ON_ONE_MACHINE}."
        )
    if frame.isStreaming:
        raise InputError(
            "A streaming frame has no last row. Evaluate each batch in foreachBatch, or feed an Accumulator."
        )


def _checked(rdd: Any, step_of: Any) -> _Step:
    """The steps of all partitions merged. The earliest error among them is raised."""
    # An empty item in each partition gives a frame without rows a step too.
    padded = tasks(rdd, lambda _, items: chain([_Step()], map(step_of, items)))
    step = merged(padded, lambda each: each, _Step.__add__)
    if step.error is not None:
        partition, start, message = step.error
        # The checks see one chunk at a time, and count its rows from 0.
        raise InputError(
            re.sub(
                re.escape(locate_row(0)).replace("0", r"(\d+)", 1),
                lambda row: f"partition {partition}, {locate_row(start + int(row[1]))}",
                message,
            )
        )
    return step


def _scan_partition(
    roles: ColumnRoles, options: EvaluateOptions, size: int, batches: Iterator[Any]
) -> Iterator[Any]:
    import pyarrow as pa
    from pyspark import TaskContext

    context: Any = TaskContext.get()
    partition, start, failed = context.partitionId(), 0, False
    for group in blocks.grouped(batches, size):
        if failed:
            continue
        table, chunk = pa.Table.from_batches(group).combine_chunks(), None
        try:
            scanned, step = _scan_table(table, roles, options)
            chunk = _ScannedChunk(partition, start, scanned)
        except InputError as error:
            step, failed = _Step(error=(partition, start, str(error))), True
        yield pa.record_batch({"step": [pickle.dumps(step)], "chunk": [pickle.dumps(chunk, protocol=5)]})
        start += len(table)


def _scan_table(table: Any, roles: ColumnRoles, options: EvaluateOptions) -> tuple[ScannedRows, _Step]:
    plain = len(roles.read_as)
    names = {ref.array: ref.name for model in roles.models for ref in model.refs}
    matrices = [
        as_matrix(table.column(plain + position).chunk(0), empty.shape[1], names[position])
        for position, empty in enumerate(roles.arrays)
    ]
    frame = table.select(range(plain)).rename_columns(list(roles.read_as))
    chunks = Chunks(frame, replace(roles, arrays=matrices), options)
    (chunk,) = chunks
    scanned, scan = scan_chunk(chunk, options, unit_hashes)
    return scanned, _Step(scan, nbytes=scanned.nbytes, notes=frozenset(chunks.notes))


def _encode_partition(
    encoder: Encoder, size: int, partitions: int, partition: int, rows: Iterator[Any]
) -> Iterator[Block | _Step]:
    """The blocks, and then one step for them all."""
    step = _Step()

    def batches() -> Iterator[Batch]:
        nonlocal step
        for source, start, scanned in (pickle.loads(row[1]) for row in rows):
            try:
                encoded = encoder.encode(scanned)
            except InputError as error:
                step += _Step(error=(source, start, str(error)))
                continue
            batch = encoded.batch
            step += _Step(Scan(skipped=encoded.skipped), batch.nbytes, sample=batch[np.empty(0, int)])
            yield batch

    checksum = 0
    for block in blocks.packed(batches(), size, partition, partitions):
        checksum += block.checksum
        yield block
    yield step + _Step(checksums={partition: checksum})
