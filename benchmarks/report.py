"""What the report, figures and model card add to a run, and the page's size.

python benchmarks/report.py RUN
"""

import sys
import tempfile
import time
from pathlib import Path

from plantnet.outputs import Outputs
from plantnet.photos.catalog import with_files
from plantnet.reports.run_report import write_run_report
from plantnet.runs.folder import RunFolder
from plantnet.runs.photos import data_of
from plantnet.runs.saved_model import load_model
from plantnet.runs.tables import read_predictions, read_splits
from plantnet.scoring.shortcuts import find_shortcuts


def main(run: RunFolder) -> None:
    metrics, model, listing = run.read_metrics(), load_model(run), data_of(run).listing
    photos, predictions = read_splits(run), read_predictions(run)
    # A run draws its report once, so the full one comes first, while fonts and templates are cold.
    for name, brief in (("a run", False), ("a sweep's job", True)):
        with tempfile.TemporaryDirectory() as out:
            outputs = Outputs(Path(out), "benchmark", "")
            wall, cpu = time.perf_counter(), time.process_time()
            metrics.shortcuts = find_shortcuts(photos, listing, model.network.size)
            probed = time.process_time() - cpu
            scored = with_files(predictions, listing)
            write_run_report(run, metrics, scored, model, brief=brief, outputs=outputs)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            megabytes = Path(out, "report.html").stat().st_size / 1e6
        print(f"{name}: {wall:.2f} s, {megabytes:.2f} MB")
        print(f"  {cpu:.2f} s of CPU, of which {probed:.2f} look for shortcuts")


if __name__ == "__main__":
    main(RunFolder(Path(sys.argv[1])))
