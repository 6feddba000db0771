"""The passes over rows, on a cluster."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, TypeVar

from truerate.spark.blocks import Slicing
from truerate.spark.cluster import Cluster, merged
from truerate.spark.ranking import SparkRanking
from truerate.spark.unit_totals import SparkUnitTotals
from truerate.summaries.batch import Array, Batch
from truerate.summaries.passes import Scored

T = TypeVar("T")


@dataclass
class SparkSlices:
    cluster: Cluster
    # An RDD of at least one Block.
    blocks: Any
    rows: int
    nbytes: int
    slicing: Slicing = field(default_factory=Slicing)

    def __len__(self) -> int:
        return self.slicing.slices

    def reduce(self, summarise: Callable[[int, Batch], T], merge: Callable[[T, T], T]) -> list[T]:
        self.cluster.check_open()
        slicing = self.slicing
        return merged(
            self.blocks,
            lambda block: slicing.of(block).reduce(summarise, merge),
            lambda left, right: list(map(merge, left, right)),
        )

    def units(self) -> NoReturn:
        raise TypeError("Rows on a cluster have no units: prepare_spark refuses groups and repeats.")

    def whole(self, index: int) -> NoReturn:
        raise TypeError("Rows stay on the cluster: prepare_spark refuses the options that need them whole.")

    def split(self, code: Callable[[Batch], Array], count: int) -> "SparkSlices":
        return replace(self, slicing=Slicing(code, count))

    def rank(self, scored: Callable[[int, Batch], Scored], *, traced: bool = False) -> SparkRanking:
        self.cluster.check_open()
        return SparkRanking(self, scored, traced)

    def unit_totals(self, outputs: int, *, pooled: bool = False) -> SparkUnitTotals:
        self.cluster.check_open()
        return SparkUnitTotals(self, outputs, pooled)
