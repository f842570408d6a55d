"""model_card.md: what a model is, what it learned from, how well it does, and where it ends."""

from collections import Counter
from collections.abc import Sequence

from plantnet.reports import verdict
from plantnet.reports.adaptation import change_table
from plantnet.reports.methods_text import SPLITS, licence, methods_text
from plantnet.reports.tables import (
    NAMES,
    Table,
    class_table,
    escape_markdown,
    group_table,
    headline_table,
    with_interval,
)
from plantnet.runs.description import Description, read_description
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import EvaluationMetrics, Metrics, RunMetrics
from plantnet.runs.tables import read_splits
from plantnet.scoring.methods import Method, Result
from plantnet.scoring.metrics import current_metrics

CARD = "model_card.md"
LIMITS = [
    "It knows only the classes above, and gives one of them to any photo. A disease that it was "
    "not taught gets the name of one that it was, and is not always flagged as uncertain.",
    "Its scores hold for photos like those that it was tested on. In another field or season, or "
    "with another camera or background, it can be much worse. Score it there before relying on it.",
    "It gives one label for the whole photo, and does not measure severity.",
    "An answer is a lead to follow up, and no diagnosis.",
]


def model_card(runs: Sequence[RunFolder], metrics: Metrics | None = None) -> str:
    """The card of one run, or of the ensemble of several. It names no path, as it gets shared.

    `metrics` are an evaluation's, or the run's own if they are not on the disk yet.
    """
    description = read_description(runs[0])
    if isinstance(metrics, RunMetrics):
        records = [metrics]
    else:
        found = [current_metrics(run) for run in runs if run.finished]
        records = [record for record in found if isinstance(record, RunMetrics)]
    evaluation = metrics if isinstance(metrics, EvaluationMetrics) else None
    subject = description.subject or (records[0].data if records else "")
    name = str(description.architecture["name"])
    title = f"{name}, trained on {subject}" if subject else name

    blocks = [f"# Model card: {escape_markdown(title)}"]
    blocks += [
        f"> **{escape_markdown(text)}**" for text in _warnings(description, records, metrics)
    ]
    blocks += ["## Model", _bullets(_model(description, records, len(runs)))]
    if evaluation:
        blocks += [f"## Scores on {escape_markdown(evaluation.subject or evaluation.data)}"]
        blocks += _scores(evaluation)
    if records:
        blocks += ["## Training data", *_data(runs[0], records[0], len(runs))]
        blocks += ["## Scores on its own photos"]
        blocks += _scores(records[0]) if len(runs) == 1 else _fold_scores(runs, records)
        blocks += ["## Shortcuts", _bullets(_shortcuts(records[0]))]
    else:
        blocks += ["## Classes", _bullets(description.classes)]
        blocks += ["The run's record was not with the model, so its data and scores are unknown."]
    config = runs[0].read_config() if runs[0].config.exists() else None
    blocks += ["## Limits", _bullets(LIMITS)]
    blocks += ["## Licence", escape_markdown(licence(description, config))]
    if records and config:
        paragraph, references = methods_text(runs, description, records[0], config)
        blocks += ["## Methods", escape_markdown(paragraph), _bullets(references)]
    return "\n\n".join(block.strip() for block in blocks) + "\n"


def _warnings(
    description: Description, records: list[RunMetrics], metrics: Metrics | None
) -> list[str]:
    found = []
    failed = sum(record.held_out.at_chance for record in records)
    if len(records) > 1 and failed:
        found.append(f"{failed} of its {len(records)} models are no better than chance.")
    elif (failed and isinstance(metrics, EvaluationMetrics)) or (
        description.at_chance and not records
    ):
        found.append("This model was no better than chance on its own test photos.")
    shown = metrics or (records[0] if len(records) == 1 else None)
    found += verdict.warnings(shown, with_command=False) if shown else []
    if description.synthetic and verdict.SYNTHETIC not in found:
        found.append(verdict.SYNTHETIC)
    return found


def _model(description: Description, records: list[RunMetrics], members: int) -> list[str]:
    size, least = description.preprocessing.size, description.calibration.min_confidence
    network = f"Network: {description.architecture['name']}"
    if records:
        network += f", with {records[0].parameters:,} parameters"
    lines = [f"{network}."]
    if members > 1:
        lines.append(f"Ensemble: the mean of {members} such networks, from a sweep.")
    return [
        *lines,
        f"Input: one photo, upright and in sRGB, squashed to {size} x {size} pixels.",
        f"Output: a probability for each of {len(description.classes)} classes. An answer is "
        f"flagged as uncertain below {least:.0%}, or if the photo looks unfamiliar.",
    ]


def _data(run: RunFolder, metrics: RunMetrics, members: int) -> list[str]:
    photos = read_splits(run)
    if metrics.adaptation:
        labelled = Counter(photos["label"])
        rows = [[name, str(labelled[name])] for name in metrics.classes]
        sentence = f"Those of the run {metrics.adaptation.run}, whose card has them, and these."
        return [escape_markdown(sentence), Table(["Class", "New photos"], rows).markdown()]
    counts = Counter(zip(photos["label"], photos["split"], strict=True))
    rows = [
        [name, *(str(counts[name, split]) for split in ("train", "val", "test"))]
        for name in metrics.classes
    ]
    sentence = f"{len(photos):,} photos from {metrics.subject or metrics.data}, "
    sentence += f"{SPLITS.get(metrics.split, f'split as {metrics.split}')}."
    if members > 1:
        sentence += " These are the counts of the first model."
    table = Table(["Class", "Training", "Validation", "Test"], rows)
    return [escape_markdown(sentence), table.markdown()]


def _scores(metrics: Metrics) -> list[str]:
    scores = metrics.held_out
    tables = [headline_table(metrics), group_table("Source", scores.per_source)]
    tables.append(class_table(scores.per_class))
    if adapted := verdict.adaptation_of(metrics):
        tables.insert(0, change_table(adapted))
    sentences = " ".join(verdict.findings(metrics, with_shortcuts=False))
    return [escape_markdown(sentences), *(table.markdown() for table in tables if table.rows)]


def _fold_scores(runs: Sequence[RunFolder], records: list[RunMetrics]) -> list[str]:
    if not all(record.test for record in records):
        return ["These are final fits, which have no test score."]
    method = Method("", [Result(run) for run in runs])
    rows = [[name, with_interval(*method.scores[key])] for key, name in NAMES.items()]
    return [
        f"The mean of its {len(runs)} models, each alone on its own test photos. The ensemble "
        "itself can only be scored on photos that none of them learned from.",
        Table(["", "Mean (95% interval)"], rows).markdown(),
    ]


def _shortcuts(metrics: RunMetrics) -> list[str]:
    if metrics.shortcuts is None:
        return ["This run did not look for shortcuts; plantnet audit does."]
    return [
        verdict.shortcut_sentence(shortcut)
        if shortcut.flagged
        else f"{verdict.CUES[shortcut.cue]}: no shortcut found."
        for shortcut in metrics.shortcuts
    ]


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {escape_markdown(line)}" for line in lines)
