"""Matching the columns that the user named to those that a table has."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

from truerate.errors import InputError, NoSuchColumn, listing, quoted, suggestion
from truerate.io.readers.read_state import SEVERAL_ROLES, ReadState
from truerate.io.table import Request, Role
from truerate.limits import MAX_CLASSES, MAX_LABELS

# What pandas calls an index that it wrote without a name, when it reads the file again.
UNNAMED = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")
# H2O's "predict" beside "p0", and tidymodels' ".pred_class" beside ".pred_a", hold the predicted label.
_PREDICTED = re.compile(r"\.?pred(ict(ed|ions?)?)?([._ ]?(class|label))?", re.IGNORECASE)


def folded(name: object) -> str:
    return unicodedata.normalize("NFKC", str(name)).strip().casefold()


def loosely(name: object) -> str:
    """A name without case, a comment mark before it, and what stands between its words."""
    return re.sub(r"^#(?=.)|[\s_-]+", "", folded(name))


# Ways to compare names, from the strictest to the loosest.
_KEYS: tuple[Callable[[str], str], ...] = (lambda name: str(name).strip(), folded, loosely)


def wanted_names(request: Request) -> list[str]:
    return list(dict.fromkeys([*request.columns, *request.ignore]))


def wanted_in(row: Sequence[str], request: Request) -> int:
    """How many of the wanted names a row has. "a,b" and "prob_*" count if it has the columns that they stand for."""
    cells = set(map(loosely, row))

    def is_there(name: str) -> bool:
        if loosely(name) in cells or request.columns.get(name) not in SEVERAL_ROLES:
            return loosely(name) in cells
        if "," in name:
            return cells.issuperset(map(loosely, _listed(name).values()))
        return name.count("*") == 1 and len(_starred(name, row)) > 1

    return len({loosely(name) for name in wanted_names(request) if is_there(name)})


def _listed(name: str) -> dict[str, str]:
    """The column of each class in "a,b" or "a=p1,b=p2"."""
    items = (item.strip().partition("=") for item in name.split(","))
    return {label: column or label for label, _, column in items}


def _starred(pattern: str, header: Sequence[str]) -> dict[str, str]:
    """The names that fit a pattern, by what its star stands for."""
    before, _, after = map(re.escape, pattern.strip().partition("*"))
    fits = re.compile(f"{before}(.+){after}", re.IGNORECASE).fullmatch
    return {match[1]: name for name in map(str.strip, header) if (match := fits(name))}


def choose_columns(header: Sequence[str], state: ReadState, place: str) -> dict[str, int]:
    """The position of each column to read, under the name that it will have."""
    for name in state.several:
        _expand(name, header, state, place)
    request = state.request
    spellings = [_positions_by(key, header) for key in _KEYS]
    named = {name: _position(name, header, spellings, state, place) for name in wanted_names(request)}
    chosen = {name: named[name] for name in request.columns}
    if not request.others:
        return _usable(chosen, place)
    present, taken = {written.strip() for written in header}, {*named.values()}
    for position, written in enumerate(header):
        if position in taken:
            continue
        name = written.strip()
        if UNNAMED.fullmatch(name) and (position == 0 or name):
            state.found("left out an unnamed column of row labels")
        elif name and name not in chosen:
            earlier = state.other_names.setdefault(loosely(name), name)
            chosen[name if earlier in present or earlier in chosen else earlier] = position
        else:
            chosen[f"{name} (column {position + 1})".strip()] = position
    return _usable(dict(sorted(chosen.items(), key=lambda item: item[1])), place)


def _expand(name: str, header: Sequence[str], state: ReadState, place: str) -> None:
    """Ask for the columns that "prob_*" or "a,b,c" stands for, unless one has that very name."""
    is_one_hot, request = state.several[name] == "one_hot", state.request
    if loosely(name) in map(loosely, header):
        return
    if "," in name:
        members = _listed(name)
    elif name.count("*") == 1:
        members = _matches(name, header, state, place)
    else:
        return
    if len(members) > (most := max(MAX_CLASSES, MAX_LABELS)):
        raise InputError(
            f"{place}: {quoted(name)} stands for {len(members):,} classes or labels, and the limit is {most:,}. "
            "Name the columns of the common ones."
        )
    if state.members.setdefault(name, members) != members:
        raise InputError(
            f"{place}: {quoted(name)} matches {listing(members.values())}, but "
            f"{listing(state.members[name].values())} in an earlier file. Give every file the same columns."
        )
    roles: dict[str, Role] = dict.fromkeys(members.values(), "label" if is_one_hot else "number")
    state.roles.pop(name, None)
    state.roles |= {column: role for column, role in roles.items() if column not in state.roles}
    state.request = replace(
        request,
        columns={column: role for column, role in (roles | {**request.columns}).items() if column != name},
        outcomes=tuple(each for own in request.outcomes for each in (roles if own == name else [own])),
    )


def _matches(pattern: str, header: Sequence[str], state: ReadState, place: str) -> dict[str, str]:
    """The columns that a pattern stands for, without those that are named for something else."""
    ours = state.members.get(pattern, {}).values()
    taken = {loosely(name) for name in wanted_names(state.request) if name not in ours}
    found = {
        label: name
        for label, name in _starred(pattern, header).items()
        if loosely(name) not in taken and not _PREDICTED.fullmatch(name)
    }
    if len(found) < 2:
        raise InputError(
            f"{place}: {quoted(pattern)} matches {listing(found.values()) or 'no column'}, and must match one "
            f"for each class. The columns are {listing(header, 20)}."
        )
    state.found(f"took {listing(found.values(), 5)} for {quoted(pattern)}")
    return found


def _usable(chosen: dict[str, int], place: str) -> dict[str, int]:
    for name in chosen:
        if not name or (name.startswith("^") and name.endswith("$")):
            raise InputError(
                f"{place}: a column cannot be called {quoted(name)}, which Polars reserves. Rename it."
            )
    return chosen


def _positions_by(key: Callable[[str], str], header: Sequence[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position, written in enumerate(header):
        positions.setdefault(key(written), []).append(position)
    return positions


def _position(
    name: str, header: Sequence[str], spellings: list[dict[str, list[int]]], state: ReadState, place: str
) -> int:
    for key, by_spelling in zip(_KEYS, spellings, strict=True):
        positions = by_spelling.get(key(name), [])
        if len(positions) > 1:
            raise InputError(
                f"{place}: the name {quoted(name)} appears more than once, in columns "
                f"{' and '.join(str(position + 1) for position in positions[:5])}. Rename all but one."
            )
        if positions:
            if header[positions[0]].strip() != str(name).strip():
                state.headers[name] = header[positions[0]]
                state.found(f"took column {quoted(header[positions[0]])} for {quoted(name)}")
            return positions[0]
    known = [written.strip() for written in header if written.strip()]
    raise NoSuchColumn(
        f"{place}: there is no column {quoted(name)}.{suggestion(name, known)} "
        f"The columns are {listing(known, 20) or 'unnamed'}.",
        name,
    )
