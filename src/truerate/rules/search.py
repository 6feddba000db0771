"""The beam search over conjunctions, for any way to score the rows that a rule covers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import NamedTuple, Protocol

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.threads import thread_map
from truerate.errors import InputError, flag
from truerate.rules.binned_table import BinnedTable, count_of
from truerate.rules.sums import Rule

MAX_BEAM_BYTES = 1 << 30
# A longer rule must beat a shorter one by more than rounding can.
MARGIN = 1 + 1e-13
# Spare room in the beam goes to so many of each rule's best extensions, or to a beam's worth.
_SPARE_CANDIDATES = 1 << 16


class CandidateScores(NamedTuple):
    """For each candidate that could extend one rule; minus infinity where it may not."""

    # The quality, where the rule may be reported.
    reportable: Array
    # The quality, where a further condition may help.
    extensible: Array
    # How far the rule stands out from chance. Quality alone prefers rules too narrow to build on.
    promise: Array


class _Best(NamedTuple):
    """What the search keeps of one rule's CandidateScores, which on a wide table are too large to keep for a beam."""

    candidate: int
    quality: float
    # By quality and by promise: for each column and direction, the highest score and its candidate.
    peaks: list[tuple[Array, Array]]


class Objective(Protocol):
    # The cover of the rows that a rule should cover.
    wanted: Array

    def scores(self, rule: Rule, *, last: bool) -> CandidateScores:
        """With `last`, only `reportable` will be read."""


def standing_out(excess: Array, size: Array, allowed: Array) -> Array:
    """An excess over what chance gives, in units of its spread."""
    return np.where(allowed, excess / np.sqrt(size), -np.inf)


@dataclass
class BeamSearch:
    binned: BinnedTable
    max_conditions: int
    beam: int

    def __post_init__(self) -> None:
        candidates = 2 * self.binned.bins
        widest = min(self.beam, candidates ** (self.max_conditions - 1))
        most = MAX_BEAM_BYTES // (self.binned.rows // 4 + 40 * candidates)
        if widest > max(most, 20):
            raise InputError(
                f"{flag('beam')} is {self.beam:,}, which would take over 1 GB on this table. "
                f"Set it to at most {max(most, 20):,}, or search fewer columns."
            )

    def best(self, objective: Objective) -> Rule | None:
        """The rule of the highest quality; None where none is above 0."""
        best = Rule((), self.binned.everything)
        parents = [best]
        for length in range(1, self.max_conditions + 1):
            last = length == self.max_conditions
            scores = self._scored(parents, objective, last=last)
            best = self._better(best, parents, scores)
            if last or not (parents := self._next_beam(parents, scores, objective)):
                break
        return self.refined(best, objective) if best.candidates else None

    def _scored(self, parents: list[Rule], objective: Objective, *, last: bool) -> list[_Best]:
        def best_of(rule: Rule) -> _Best:
            reportable, *others = objective.scores(rule, last=last)
            candidate = int(reportable.argmax())
            return _Best(candidate, float(reportable[candidate]), [] if last else [*map(self._peaks, others)])

        with np.errstate(all="ignore"):
            return thread_map(best_of, parents, self.binned.rows)

    def _peaks(self, scores: Array) -> tuple[Array, Array]:
        runs = self.binned.runs
        peaks = np.maximum.reduceat(scores, runs[:-1])
        reaching = np.flatnonzero(~(scores < peaks.repeat(runs[1:] - runs[:-1])))
        return peaks, reaching[reaching.searchsorted(runs[:-1])]

    def _extended(self, parent: Rule, candidate: int, quality: float = 0.0) -> Rule:
        return Rule(
            (*parent.candidates, candidate), self.binned.cover([candidate], parent.cover), quality, parent
        )

    def _better(self, best: Rule, parents: list[Rule], scores: list[_Best]) -> Rule:
        for parent, (candidate, quality, _) in zip(parents, scores, strict=True):
            is_shorter = len(parent.candidates) + 1 < len(best.candidates)
            if quality > (best.quality / MARGIN if is_shorter else best.quality * MARGIN):
                best = self._extended(parent, candidate, quality)
        return best

    def refined(self, best: Rule, objective: Objective) -> Rule:
        """Choose each condition anew given the others, until none changes."""
        while len(best.candidates) > 1:
            others = [tuple(c for c in best.candidates if c != out) for out in best.candidates]
            parents = [Rule(rest, self.binned.cover(rest), best.quality) for rest in others]
            if same := next((rule for rule in parents if np.array_equal(rule.cover, best.cover)), None):
                best = same
                continue
            parents += [best] * (len(best.candidates) < self.max_conditions)
            improved = self._better(best, parents, self._scored(parents, objective, last=True))
            if improved is best:
                break
            best = improved
        return best

    def _next_beam(self, parents: list[Rule], scores: list[_Best], objective: Objective) -> list[Rule]:
        """First each column's best cut, by quality and promise in turn; then any, while there is room."""
        leaders = zip_longest(*(_best_first([each.peaks[kind] for each in scores]) for kind in (0, 1)))
        beam, relevance = dict[bytes, Rule](), _Relevance(objective.wanted)
        for place in filter(None, chain.from_iterable(leaders)):
            rule = self._extended(parents[place[0]], place[1])
            if relevance.admits(rule.cover):
                beam[rule.cover.tobytes()] = rule
                if len(beam) == self.beam:
                    return list(beam.values())
        for parent, candidate in _best_first([self._spare(rule, objective) for rule in parents]):
            rule = self._extended(parents[parent], candidate)
            beam.setdefault(rule.cover.tobytes(), rule)
            if len(beam) == self.beam:
                break
        return list(beam.values())

    def _spare(self, rule: Rule, objective: Objective) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            qualities = objective.scores(rule, last=False).extensible
        candidates, most = np.flatnonzero(qualities > -np.inf), max(_SPARE_CANDIDATES, self.beam)
        if len(candidates) > most:
            candidates = np.sort(candidates[np.argpartition(-qualities[candidates], most)[:most]])
        return qualities[candidates], candidates


def _best_first(of_parents: list[tuple[Array, Array]]) -> Iterator[tuple[int, int]]:
    """From each parent's scores and their candidates, the pairs of parent and candidate from the best down."""
    scores, candidates = map(np.concatenate, zip(*of_parents, strict=True))
    parents = np.arange(len(of_parents)).repeat([len(each) for each, _ in of_parents])
    for position in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > -np.inf)]:
        yield int(parents[position]), int(candidates[position])


class _Relevance:
    """A rule is irrelevant when a kept one covers all its positives and no other negatives."""

    def __init__(self, positives: Array) -> None:
        self.positives, self.negatives = positives, ~positives
        self.kept: list[tuple[int, int, Array]] = []

    def admits(self, cover: Array) -> bool:
        tp = count_of(cover & self.positives)
        fp = count_of(cover) - tp
        # With the negatives' bits flipped, a rule dominates exactly those that it contains.
        merits = cover ^ self.negatives
        if any(
            tp <= hits and fp >= misses and not (merits & ~kept).any() for hits, misses, kept in self.kept
        ):
            return False
        self.kept.append((tp, fp, merits))
        return True
