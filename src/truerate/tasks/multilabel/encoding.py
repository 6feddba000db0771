"""Outcomes and predictions as matrices with a column for each label."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from truerate.encoding.column_roles import ColumnRoles, NamedColumns, Slot
from truerate.encoding.columns import Coded
from truerate.encoding.encoder import Encoding
from truerate.encoding.label_sets import LABEL, SIZE, set_items
from truerate.encoding.labels import folded_label, merged_notes, natural_order, spelling
from truerate.encoding.scan import Scan
from truerate.encoding.scanned_rows import ScannedRows
from truerate.engine.batch import Array, Batch, Layout
from truerate.engine.passes import Slices
from truerate.errors import InputError, flag, listing, quoted
from truerate.options import EvaluateOptions, as_list
from truerate.results.notes import Note
from truerate.tasks.multilabel.columns import check_size

_BITS = {"0": False, "false": False, "1": True, "true": True}


@dataclass(frozen=True)
class LabelLayout(Layout):
    # From this score on a label is predicted. None where the scores are no probabilities and the user gave none.
    threshold: float | None = 0.5


class _Shape(NamedTuple):
    """What one column holds: an entry for each label, with or without their names, or sets of names."""

    width: int | None
    names: list[str]


def _shape(named: NamedColumns, scan: Scan) -> _Shape:
    slot = named.slots[0]
    if entries := named.keys or scan.entries_by_slot().get(slot):
        return _Shape(len(entries), [] if [*entries] == [*range(len(entries))] else [*map(spelling, entries)])
    if named.option not in ("actual", "predicted"):
        raise InputError(
            f"{quoted(slot[1].name)} needs a score for each label: columns as 'a,b,c', a 2-D array or lists."
        )
    facts = [fact for own, fact in scan.facts if own == slot]
    names, sizes = ([x.removeprefix(kind) for x in facts if x.startswith(kind)] for kind in (LABEL, SIZE))
    if len(sizes) == 1 and int(sizes[0]) > 1 and {name.lower() for name in names} <= {*_BITS}:
        return _Shape(int(sizes[0]), [])
    return _Shape(None, names)


def _respellings(shapes: Collection[_Shape], listed: list[str]) -> dict[str, str]:
    """The usual spelling of each label that some set writes in another case."""
    uses = Counter(name for shape in shapes for name in shape.names)
    declared = {*listed, *(name for shape in shapes if shape.width for name in shape.names)}
    if not declared and any(shape.width == len(uses) for shape in shapes):
        return {}
    alike = defaultdict(list)
    for name in sorted({*uses, *declared}, key=lambda name: (name not in declared, -uses[name], name)):
        alike[folded_label(name)].append(name)
    return {
        name: usual
        for usual, *others in alike.values()
        for name in others
        # Case carries meaning if several columns agree on both spellings, and in a short code such as Mb.
        if name not in declared and (usual in declared or (uses[name] == 1 and len(name) > 2))
    }


def _threshold(options: EvaluateOptions) -> float:
    try:
        threshold = 0.5 if options.threshold is None else float(options.threshold)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        threshold = math.nan
    if math.isnan(threshold) or (options.logits and not 0 < threshold < 1):
        raise InputError(
            f"With several labels, {flag('threshold')} takes one {'probability' if options.logits else 'number'}. "
            "For a threshold of each label's own, give the labels in --predicted."
        )
    # Logits stay as they are, since the sigmoid would make the largest equal.
    return math.log(threshold / (1 - threshold)) if options.logits else threshold


def _are_probabilities(_: int, batch: Batch) -> bool:
    scores = (each for each in batch.predictions if each.dtype != bool and each.size)
    return all(each.min() >= 0 and each.max() <= 1 for each in scores)


class LabelEncoding(Encoding):
    def __init__(self, task: str, scan: Scan, roles: ColumnRoles, options: EvaluateOptions) -> None:
        super().__init__(task, roles, options)
        assert roles.outcome is not None
        self._shapes = {named.slots[0]: _shape(named, scan) for named in (roles.outcome, *roles.models)}
        self._usual = _respellings(self._shapes.values(), [*map(spelling, as_list(options.classes))])
        self.notes += merged_notes([[usual, name] for name, usual in self._usual.items()], "the labels")
        for slot, (width, names) in self._shapes.items():
            self._shapes[slot] = _Shape(width, [self._usual.get(name, name) for name in names])
        labels = self._labels()
        check_size(scan.read, len(labels), roles.outcome.name)
        for (_, ref), (width, names) in self._shapes.items():
            if width not in (None, len(labels)):
                raise InputError(
                    f"{quoted(ref.name)} has {width} entries a row, but there are {len(labels)} labels: "
                    f"{listing(labels)}. Give each label one, and name them in order with {flag('classes')}."
                )
            if width is None and (unknown := sorted({*names} - {*labels})):
                raise InputError(
                    f"{quoted(ref.name)} holds {listing(unknown)}, but the labels are {listing(labels)}. "
                    f"Name them all in order with {flag('classes')}."
                )
            if width and {*names} != {*labels} and any(a != b and a in labels for a, b in zip(names, labels)):  # noqa: B905
                raise InputError(
                    f"The columns of {quoted(ref.name)} are {listing(names)}, but the labels are {listing(labels)}. "
                    "Give them in the same order."
                )
        self.layout = LabelLayout(task, (), classes=tuple(labels), threshold=_threshold(options))

    def _labels(self) -> list[str]:
        if listed := [*map(spelling, as_list(self.options.classes))]:
            if len({*listed}) < len(listed):
                raise InputError(f"{flag('classes')} names a label twice. Give each once.")
            return listed
        shapes = self._shapes.values()
        in_sets = {name for each in shapes if each.width is None for name in each.names}
        named = [each.names for each in shapes if each.width and each.names and in_sets <= {*each.names}]
        width = next((each.width for each in shapes if each.width), None)
        if named:
            return named[0]
        if width and in_sets <= {*map(str, range(width))}:
            return [*map(str, range(width))]
        if not in_sets:
            raise InputError("No row has a label, so there is nothing to evaluate. Check the columns.")
        labels = sorted(in_sets, key=natural_order)
        if width:
            message = f"Took the entries for {listing(labels)}, in that order. For another, set --classes."
            self.notes.append(Note("label_order", message))
        return labels

    def converted(self, rows: ScannedRows, slot: Slot) -> Any:
        return rows.values[slot]

    def array(self, rows: ScannedRows, named: NamedColumns) -> Array:
        slot, labels = named.slots[0], self.layout.classes
        values, (width, names) = rows.values[slot], self._shapes[slot]
        if isinstance(values, Coded):
            present, codes = np.unique(values.codes, return_inverse=True)
            return self._of_sets([values.values[code] for code in present], width).take(codes, axis=0)
        values = values.reshape(len(rows), len(labels))
        if self.roles.holds[slot[0]] == "sets" and values.dtype != bool:
            bits = values == 1
            if np.count_nonzero(bits) != np.count_nonzero(values):
                row, at = np.argwhere((values != 0) & ~bits)[0]
                problem = f"holds {values[row, at]:g}, but labels are 0 or 1. A model's scores go in {flag('score')}."
                rows.refuse(slot[1], row, problem)
            values = bits
        if {*names} == {*labels} and names != [*labels]:
            return values.take([*map(names.index, labels)], axis=1)
        return values

    def _of_sets(self, cells: list[Any], width: int | None) -> Array:
        """A row of booleans for each set. An unknown label, which only a pending row can have, is dropped."""
        (lengths, items), labels = set_items(cells), self.layout.classes
        table, rows = np.zeros((len(cells), len(labels) + 1), bool), np.arange(len(cells)).repeat(lengths)
        if len(items) and width:
            places = np.arange(len(rows)) - rows.searchsorted(rows)
            table[rows, places.clip(max=width)] = items.str.to_lowercase().replace_strict(
                _BITS, default=False
            )
        elif len(items):
            items = items.replace(self._usual) if self._usual else items
            table[rows, items.replace_strict(labels, range(len(labels)), default=len(labels))] = True
        return table[:, :-1]

    def kind(self, model: NamedColumns, array: Array) -> str:
        return "labels" if array.dtype == bool else "scores"

    def settled(self, rows: Slices) -> Layout:
        assert isinstance(self.layout, LabelLayout)
        if self.options.changed("threshold", "logits") or rows.reduce(_are_probabilities, min)[0]:
            return self.layout
        return replace(self.layout, threshold=None)
