import csv
import random

import pandas as pd

from plantnet.csvfile import read_csv, write_csv


def test_any_text_reads_back_unchanged_and_never_starts_a_formula(tmp_path):
    draw = random.Random(0)
    texts = ["-ve", "=1+1", "<b>x", "NA", "007", ""]
    texts += ["".join(draw.choices("'=+-@,\"\t\n ñ1", k=draw.randint(1, 4))) for _ in range(500)]
    write_csv(tmp_path / "t.csv", pd.DataFrame({"=name": texts, "number": -1.5}))
    assert list(read_csv(tmp_path / "t.csv")["=name"]) == texts
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert not any(name.startswith(tuple("=+-@\t")) for name, _ in rows)
    assert rows[1][1] == "-1.5"
