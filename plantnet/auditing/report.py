"""An audit's findings as a table and sentences."""

from plantnet.auditing.records import Findings, Sets, Unusable
from plantnet.errors import some
from plantnet.reports.tables import Table

CONFLICTS = "One picture under several labels"
DIFFERING = "Twins whose labels differ"
SUSPECTS = "Labels worth a second look"
IDENTICAL = "Identical files"
COPIES = "Edited copies"
BURSTS = "One subject shot again"
CUES = {"image_size": "Image size", "border": "The border"}


def class_table(findings: Findings) -> Table:
    rows = [[name, str(n.files), str(n.distinct)] for name, n in findings.classes.items()]
    return Table(["Class", "Files", "Distinct photos"], rows)


def sentences(findings: Findings) -> list[str]:
    unlabelled = f", {findings.unlabelled} of them with no label" if findings.unlabelled else ""
    count = len(findings.classes)
    classes = f" in {count} {'class' if count == 1 else 'classes'}" if count else ""
    lines = [f"{counted(findings.files, 'readable photo')}{classes}{unlabelled}."]
    lines += _named("Unreadable", findings.unreadable) + _named("Left out", findings.left_out)
    lines += [
        f"Spelt in several ways, and counted here as one class: {some(map(repr, spellings))}."
        for spellings in findings.spelling_variants
    ]
    if findings.classes:
        lines.append(_count(CONFLICTS, findings.label_conflicts))
        lines.append(_count(DIFFERING, findings.differing_labels))
    lines.append(_count("Leaks across the given split", findings.leaks))
    if findings.groups_across_splits:
        lines.append(f"Groups in several splits: {some(findings.groups_across_splits)}.")
    lines.append(_count(IDENTICAL, findings.identical_groups))
    lines.append(_count(COPIES, findings.copy_groups))
    lines.append(_count(BURSTS, findings.burst_groups))
    return lines + _probes(findings)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _named(title: str, files: list[Unusable]) -> list[str]:
    examples = some((f"{file.path} ({file.reason})" for file in files), 3)
    return [f"{title}: {len(files)}: {examples}"] if files else []


def _count(title: str, sets: Sets | None) -> str:
    if not sets:
        return f"{title}: {'not checked' if sets is None else 'none'}."
    return f"{title}: {counted(sum(map(len, sets)), 'file')} in {counted(len(sets), 'set')}."


def _probes(findings: Findings) -> list[str]:
    if not findings.shortcuts:
        return ["Too few labelled photos or classes to look for shortcuts and wrong labels."]
    lines = [
        f"{CUES[key]} alone predicts the class {cue.accuracy:.0%} of the time (chance "
        f"{cue.chance:.0%}): {'a shortcut' if cue.flagged else 'no shortcut found'}."
        for key, cue in findings.shortcuts.items()
    ]
    if any(cue.flagged for cue in findings.shortcuts.values()):
        lines.append(
            "A model may learn the camera or the setting: test it on another farm's photos."
        )
    suspects = findings.suspect_labels
    return [f"{SUSPECTS}: {'not checked' if suspects is None else len(suspects)}.", *lines]
