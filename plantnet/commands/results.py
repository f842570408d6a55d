"""What the Python functions return. Each displays as a table in a notebook or a terminal."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from markupsafe import Markup

from plantnet.auditing.records import Findings
from plantnet.auditing.report import class_table, sentences
from plantnet.commands.audit import PAGE
from plantnet.inference.predictor import Predictor
from plantnet.reports import verdict
from plantnet.reports.adaptation import change_table
from plantnet.reports.tables import Table, headline_table
from plantnet.runs.folder import RunFolder
from plantnet.runs.metrics import EvaluationMetrics, Metrics, RunMetrics
from plantnet.runs.tables import read_history, read_predictions


@dataclass(frozen=True, repr=False)
class Result:
    """A result stands for its folder wherever a path is wanted."""

    folder: Path

    @property
    def report(self) -> Path:
        return RunFolder(self.folder).report

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        table = self._frame().to_string(index=False)
        return "\n".join([*self._sentences(), table, f"Report: {self.report}"])

    def _repr_html_(self) -> str:
        paragraph = Markup("<p>{}</p>")
        opening = "".join(paragraph.format(sentence) for sentence in self._sentences())
        closing = paragraph.format(f"Report: {self.report}")
        return f"{opening}{self._frame().to_html(index=False)}{closing}"

    def _frame(self) -> pd.DataFrame:
        table = self._table()
        return pd.DataFrame(table.rows, columns=table.header)

    def _sentences(self) -> list[str]:
        raise NotImplementedError

    def _table(self) -> Table:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class _Scored(Result):
    metrics: Metrics

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each test photo."""
        return read_predictions(RunFolder(self.folder))

    def _sentences(self) -> list[str]:
        return [*verdict.warnings(self.metrics), *verdict.findings(self.metrics)]

    def _table(self) -> Table:
        adaptation = verdict.adaptation_of(self.metrics)
        return change_table(adaptation) if adaptation else headline_table(self.metrics)


@dataclass(frozen=True, repr=False)
class RunResult(_Scored):
    metrics: RunMetrics

    @property
    def history(self) -> pd.DataFrame:
        """A row for each epoch."""
        return read_history(RunFolder(self.folder))

    def predictor(self) -> Predictor:
        return Predictor(self.folder)


@dataclass(frozen=True, repr=False)
class EvaluationResult(_Scored):
    metrics: EvaluationMetrics


@dataclass(frozen=True, repr=False)
class AuditResult(Result):
    findings: Findings

    @property
    def report(self) -> Path:
        return self.folder / PAGE

    def _sentences(self) -> list[str]:
        return sentences(self.findings)

    def _table(self) -> Table:
        return class_table(self.findings)
