"""Matching the columns that the user named to those that a table has."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from truerate.errors import InputError, NoSuchColumn, listing, quoted, suggestion
from truerate.io.readers.read_state import ReadState
from truerate.io.table import Request, Role

# What pandas calls an index that it wrote without a name, when it reads the file again.
UNNAMED = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")
# H2O's "predict" beside "p0", and tidymodels' ".pred_class" beside ".pred_a", hold the predicted label.
_PREDICTED = re.compile(r"\.?pred(ict(ed|ions?)?)?([._ ]?(class|label))?", re.IGNORECASE)


def folded(name: object) -> str:
    return unicodedata.normalize("NFKC", str(name)).strip().casefold()


def loosely(name: object) -> str:
    """A name without case, a comment mark before it, and what stands between its words."""
    return re.sub(r"^#(?=.)|[\s_-]+", "", folded(name))


def wanted_names(request: Request) -> list[str]:
    return list(dict.fromkeys([*request.columns, *request.ignore]))


def choose_columns(header: Sequence[str], state: ReadState, place: str) -> dict[str, int]:
    """The position of each column to read, under the name that it will have."""
    for name in state.several:
        _expand(name, header, state, place)
    request = state.request
    named = {name: _position(name, header, state, place) for name in wanted_names(request)}
    chosen = {name: named[name] for name in request.columns}
    if not request.others:
        return _usable(chosen, place)
    present = {written.strip() for written in header}
    for position, written in enumerate(header):
        if position in named.values():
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
        items = [item.strip().partition("=") for item in name.split(",")]
        members = {label: column or label for label, _, column in items}
    elif name.count("*") == 1:
        members = _matches(name, header, state, place)
    else:
        return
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
    """By what the star stands for. Columns that are named for something else are none of them."""
    before, _, after = map(re.escape, pattern.strip().partition("*"))
    ours = state.members.get(pattern, {}).values()
    taken = {loosely(name) for name in wanted_names(state.request) if name not in ours}
    found = {
        match[1]: name
        for name in map(str.strip, header)
        if (match := re.fullmatch(f"{before}(.+){after}", name, re.IGNORECASE))
        and loosely(name) not in taken
        and not _PREDICTED.fullmatch(name)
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


def _position(name: str, header: Sequence[str], state: ReadState, place: str) -> int:
    for key in (lambda text: str(text).strip(), folded, loosely):
        wanted = key(name)
        positions = [position for position, written in enumerate(header) if key(written) == wanted]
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
