"""The sentences and tables of a comparison, for the terminal, the page, Markdown and LaTeX."""

import math
from collections import defaultdict

import numpy as np

from plantnet.reports.tables import NAMES, Table, with_interval
from plantnet.reports.verdict import SYNTHETIC
from plantnet.runs.metrics import EvaluationMetrics, GroupScores
from plantnet.scoring.comparison import Block
from plantnet.scoring.methods import Method

SIGNIFICANCE = 0.05
PIN_THE_SPLIT = (
    "To compare them, pin the split: train the later one again with data.splits_from=EARLIER_RUN. "
    "Or evaluate both on the same other photos, and compare the evaluations."
)


def warnings(block: Block) -> list[str]:
    found = [f"{shown_name(m)}." for m in block.methods if m.runs_at_chance]
    for method in block.methods:
        metrics = method.results[0].metrics
        if isinstance(metrics, EvaluationMetrics) and metrics.another_setting:
            found.append(f"{method.name} was tested in another setting than it learned from.")
    if any(method.results[0].metrics.synthetic for method in block.methods):
        found.append(SYNTHETIC)
    return found


def shown_name(method: Method) -> str:
    failed, runs = method.runs_at_chance, len(method.results)
    if not failed:
        return method.name
    which = "" if failed == runs else f" in {failed} of {runs} runs"
    return f"No better than chance{which}: {method.name}"


def conclusions(block: Block) -> list[str]:
    sentences = [_best(block), _verdict(block)]
    pairs = [pair for pair, _ in block.pairs]
    if any(pair.folds == 1 for pair in pairs):
        sentences.append(
            "A test on one set of photos compares these very models. Another split or seed "
            "could rank their recipes otherwise."
        )
    if relabelled := max((pair.relabelled for pair in pairs), default=0):
        sentences.append(
            f"The tests leave out shared photos whose label differs between runs: {relabelled}."
        )
    if 0 < len(pairs) < math.comb(len(block.methods), 2):
        sentences.append(f"The other pairs share no test photo. {PIN_THE_SPLIT}")
    return [sentence for sentence in sentences if sentence]


def tables(block: Block) -> dict[str, Table]:
    """By name, in the order in which they are shown. Those with no rows are left out."""
    found = {
        "scores": _scores(block),
        "differences": _differences(block),
        "pairs": _pairs(block),
        "costs": _costs(block),
        "sources": _breakdown(block, "Source", "per_source"),
        "groups": _breakdown(block, "Group", "per_group"),
    }
    return {name: table for name, table in found.items() if table.rows}


def _best(block: Block) -> str:
    if block.best is None:
        return ""
    means = block.val_f1.dropna().mean()
    leaders = list(means.index[np.isclose(means, means.max())])
    if len(leaders) > 1:
        return f"Tied for best by validation F1 ({means.max():.3f}): {'; '.join(leaders)}."
    return (
        f"Best by validation F1 ({means.max():.3f}): {block.best.name}. "
        f"Its test F1 is {with_interval(*block.best.scores['f1'])}."
    )


def _verdict(block: Block) -> str:
    if len(block.methods) < 2:
        return "One method has results, so there is nothing to compare."
    if not block.pairs and block.swept:
        return "No test is possible: the methods have no finished fold in common."
    if not block.pairs:
        return f"No test is possible: the runs share no test photo. {PIN_THE_SPLIT}"
    beaten = defaultdict(list)
    for pair, p in block.pairs:
        if p < SIGNIFICANCE:
            beaten[pair.better].append(pair.worse)
    if not beaten:
        widest, p = block.pairs[0]
        return (
            f"No difference detected. The widest gap in test F1, {widest.better} over "
            f"{widest.worse}, is {with_interval(*widest.f1[:3])}, with a corrected p of {p:.2f}."
        )
    wins = "; ".join(f"{better} beats {' and '.join(worse)}" for better, worse in beaten.items())
    rest = any(p >= SIGNIFICANCE for _, p in block.pairs)
    others = " No other difference detected." if rest else ""
    return f"Real differences in test F1 (corrected p < {SIGNIFICANCE}): {wins}.{others}"


def _scores(block: Block) -> Table:
    rows = []
    for method in block.methods:
        size = (
            f"{len(method.results)}/{method.expected}" if block.swept else str(len(method.pooled))
        )
        scores = [with_interval(*method.scores[key]) for key in NAMES]
        rows.append([shown_name(method), size, *scores])
    first = ["Method", "Runs"] if block.swept else ["Run", "Test photos"]
    return Table([*first, *NAMES.values()], rows)


def _differences(block: Block) -> Table:
    rows = [[key, *values] for key, values in block.differences.items()]
    return Table(["Also differs", *(method.name for method in block.methods)], rows)


def _pairs(block: Block) -> Table:
    rows = [
        [
            *(pair.better, pair.worse, str(pair.folds), str(pair.photos)),
            with_interval(*pair.f1[:3]),
            f"{p:.3f}" if p >= 0.001 else "under 0.001",
        ]
        for pair, p in block.pairs
    ]
    header = ["Ahead", "Behind", "Folds", "Shared photos", "Difference in F1", "Corrected p"]
    return Table(header, rows)


def _costs(block: Block) -> Table:
    summary = block.summary.dropna(subset="epochs_to_common")
    rows = []
    for row in summary.itertuples():
        epochs = (row.epochs_to_common, row.epochs_to_common_low, row.epochs_to_common_high)
        spread = f" ({row.train_s_min:.1f} to {row.train_s_max:.1f})" if row.runs > 1 else ""
        rows.append(
            [
                *(row.method, f"{row.val_f1:.3f}", with_interval(*epochs, digits=1)),
                *(f"{row.mean_lr:.2g}", f"{row.parameters:,.0f}", f"{row.train_s:.1f}{spread}"),
            ]
        )
    common = f"Epochs to val F1 {max(summary['common_score'].mean(), 0):.3f}"
    return Table(["Method", "Val F1", common, "Mean rate", "Parameters", "Seconds (range)"], rows)


def _breakdown(block: Block, title: str, attribute: str) -> Table:
    """Each figure is the mean of the runs that tested that source or group."""
    rows = []
    for method in block.methods:
        found: dict[str, list[GroupScores]] = defaultdict(list)
        for result in method.results:
            for name, scores in getattr(result.metrics.held_out, attribute).items():
                found[name].append(scores)
        for name, own in found.items():
            photos, *means = (np.mean([getattr(s, k) for s in own]) for k in ("photos", *NAMES))
            rows.append([method.name, name, f"{photos:.0f}", *(f"{mean:.3f}" for mean in means)])
    return Table(["Method", title, "Photos", *NAMES.values()], rows)
