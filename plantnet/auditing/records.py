"""What an audit finds. The fields are the keys of audit.json; docs/audit.md describes them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Member:
    """A photo in a set of twins. It may have no label, and no split."""

    path: str
    label: str
    split: str


@dataclass(frozen=True)
class ClassCount:
    files: int
    distinct: int


@dataclass(frozen=True)
class Unusable:
    path: str
    reason: str


@dataclass(frozen=True)
class Cue:
    """How well something other than the plant tells the class."""

    accuracy: float
    chance: float
    flagged: bool


@dataclass(frozen=True)
class Suspect:
    path: str
    label: str
    suggested: str
    confidence: float


Sets = list[list[Member]]


@dataclass(kw_only=True)
class Findings:
    """A check that was not made is None."""

    root: str
    files: int
    unlabelled: int
    classes: dict[str, ClassCount]
    spelling_variants: list[list[str]]
    unreadable: list[Unusable]
    left_out: list[Unusable]
    identical_copies: int
    identical_groups: Sets
    copy_groups: Sets
    burst_groups: Sets | None
    label_conflicts: Sets
    differing_labels: Sets
    leaks: Sets
    groups_across_splits: list[str]
    shortcuts: dict[str, Cue]
    suspect_labels: list[Suspect] | None
