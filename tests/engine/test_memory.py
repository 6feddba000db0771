"""What files past memory cost on one machine. The fixed amounts are shrunk, so that growth shows at once."""

import tempfile
import tracemalloc

import numpy as np
import polars as pl
import pytest
from helpers import assert_same, binary_rows

import truerate as tr
from truerate.engine import local, store, threads

SMALL, LARGE, ROWS_PER_FILE = 4, 16, 1 << 16


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for part in range(LARGE):
        actual, score = binary_rows(part, ROWS_PER_FILE)
        random = np.random.default_rng(part + 100)
        columns = {
            "actual": actual,
            "score": score,
            "crowded": np.where(random.random(len(score)) < 0.9, 0.5, score),
            "infinite": np.where(score > 0.9, np.inf, np.log(score)),
            "label": score > 0.5,
            "amount": score + random.normal(size=len(score)),
            "region": random.integers(0, 3, len(score)),
        }
        pl.DataFrame(columns).write_parquet(folder / f"{part:02}.parquet")
    return sorted(folder.iterdir())


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(threads, "CHUNK", 1 << 12)
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    monkeypatch.setattr(local, "_CACHED_ROWS", 0)
    monkeypatch.setattr(local, "_SPLIT_ROWS", ROWS_PER_FILE)
    monkeypatch.setattr(local, "_UNMERGED_PIECES", 2)


def peak_bytes(files, options):
    tracemalloc.start()
    try:
        tr.evaluate(files, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("options", "bytes_per_row"),
    [
        ({"actual": "actual", "predicted": "label", "by": "region"}, 1),
        ({"actual": "amount", "predicted": "score", "weight": "score"}, 1),
        ({"likelihood": "score"}, 1),
        ({"actual": "actual", "score": "score"}, 16),
        ({"actual": "actual", "score": "score", "threshold": "best:f1", "by": "region"}, 16),
        ({"actual": "actual", "score": "crowded", "threshold": "best:f1"}, 16),
        ({"actual": "actual", "score": "infinite"}, 16),
    ],
)
def test_memory_for_each_further_row(files, little_memory, options, bytes_per_row):
    tr.evaluate(files[:2], **options)
    growth = peak_bytes(files, options) - peak_bytes(files[:SMALL], options)
    assert growth / ((LARGE - SMALL) * ROWS_PER_FILE) < bytes_per_row


def test_rows_in_a_temporary_file_give_the_same_report(files, little_memory):
    options = {"actual": "actual", "score": ["score", "crowded"], "by": "region", "threshold": "best:mcc"}
    spilled = tr.evaluate(files[:3], **options).to_dict()
    del spilled["settings"]["source"]
    assert_same(spilled, tr.evaluate(pl.read_parquet(files[:3]), **options).to_dict())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("finite", [[], [1.0, 0.0], [1.25, -1.25, 40.0]])
def test_infinite_scores_rank_as_they_do_with_weights(dtype, finite, tiny_chunks):
    tiny_chunks()
    random = np.random.default_rng(0)
    score = random.choice([np.inf, -np.inf, *finite], 200).astype(dtype)
    options = {"actual": random.random(200) < 0.3 + 0.4 * (score > 0), "score": score}
    packed, weighed = tr.evaluate(**options), tr.evaluate(**options, count=np.ones(200))
    assert_same(packed.to_dict()["tables"], weighed.to_dict()["tables"])
    assert_same(packed.to_dict()["metrics"], weighed.to_dict()["metrics"])


def test_a_full_disk_is_explained(files, little_memory, monkeypatch):
    def full():
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(tr.InputError, match=r"No space left on device.*TMPDIR"):
        tr.evaluate(files[:3], actual="actual", score="score")


def test_a_ranking_with_few_positives_keeps_no_array_for_every_row(little_memory, monkeypatch):
    monkeypatch.setattr(local, "_CACHED_ROWS", 1 << 15)
    random, rows = np.random.default_rng(0), 1 << 19
    columns = {
        "actual": random.random(rows) < 0.02,
        "score": random.random(rows),
        "threshold": "best:informedness",
    }
    peak_bytes(None, columns)
    assert peak_bytes(None, columns) < 35 * rows
