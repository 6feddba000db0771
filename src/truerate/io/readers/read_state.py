"""What the readers of the formats share during one read."""

from collections.abc import Callable
from dataclasses import dataclass, field

from truerate.io.table import Request, Role
from truerate.options import ReadOptions
from truerate.results.notes import Note
from truerate.results.wording import counted

Locate = Callable[[int], str]
BATCH_ROWS = 1 << 20
MOST_FINDINGS = 12
# The roles that may stand for several columns, each with the role that a plain column then has.
SEVERAL_ROLES: dict[Role, Role] = {"vector": "number", "one_hot": "auto", "label_sets": "label"}


@dataclass
class ReadState:
    """One read of one source."""

    request: Request
    options: ReadOptions
    # The request's roles, with a plain one for each "auto" column that its first batch has settled.
    roles: dict[str, Role] = field(init=False)
    findings: dict[str, None] = field(default_factory=dict)
    # The name that each column not named by the user has in the first file, by its loose spelling.
    other_names: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    # For each kind of line that is no case: how many there were, and the place of the first.
    passed: dict[str, tuple[int, str]] = field(default_factory=dict)
    # The reading options that mean something for the formats met so far.
    applied: set[str] = field(default_factory=set)
    # The "vector" and "one_hot" columns, which `roles` has as plain ones.
    several: dict[str, Role] = field(init=False)
    # Those whose cells may hold sets of labels.
    sets: set[str] = field(init=False)
    # The names that were asked for, before any was replaced by those it stands for.
    named: set[str] = field(init=False)
    # For each name that stands for several columns: those, by class.
    members: dict[str, dict[str, str]] = field(default_factory=dict)
    # Whether a column of text began with lists, and how many numbers its first list had.
    listed: dict[str, bool] = field(default_factory=dict)
    widths: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.roles = {name: SEVERAL_ROLES.get(role, role) for name, role in self.request.columns.items()}
        self.named = set(self.roles)
        self.sets = {name for name, role in self.request.columns.items() if role == "label_sets"}
        self.several = {name: role for name, role in self.request.columns.items() if role in SEVERAL_ROLES}
        self.several |= dict.fromkeys(self.sets, "one_hot")

    def found(self, finding: str) -> None:
        self.findings[finding] = None

    def skipped(self, kind: str, count: int, place: str) -> None:
        before, place = self.passed.get(kind, (0, place))
        self.passed[kind] = before + count, place

    def role(self, column: str) -> Role:
        return self.roles.get(column, "auto")

    def notes(self, source: str) -> list[Note]:
        shown = list(self.findings)[:MOST_FINDINGS]
        if len(self.findings) > MOST_FINDINGS:
            shown.append(f"and {len(self.findings) - MOST_FINDINGS:,} more")
        for kind, (count, place) in self.passed.items():
            where = "first at " * (count > 1) + place.removeprefix(f"{source}, ")
            shown.append(f"skipped {counted(count, kind)} ({where})")
        return [Note("read", f"Reading {source}: {'; '.join(shown)}.")] if shown else []
