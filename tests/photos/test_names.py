import random
import re

import openpyxl
import pandas as pd
import pytest

from plantnet.errors import InputError
from plantnet.photos.names import match_classes, name_variants, settle_names

LABELS = ["RedRot", "Cañas, old", "1", "healthy", ""]
RENAMED = ["red rot", "caña", "mild", "healthy", ""]
ROWS = 'RedRot,red rot\n"Cañas, old",caña\n1,mild\n'


def settle(labels, policy="refuse", rename=None):
    return list(settle_names(pd.DataFrame({"label": labels, "site": ""}), policy, rename)["label"])


def rename(tmp_path, text, labels=LABELS, encoding="utf-8"):
    (tmp_path / "names.csv").write_bytes(text.encode(encoding))
    return settle(labels, rename=tmp_path / "names.csv")


@pytest.mark.parametrize(
    "names",
    [
        ["RedRot", "red_rot", "Red rot", "red-rot", "redrot", "REDROT"],
        ["Tomato___Leaf_Spots", "tomato leaf spot", "Tomato (leaf spot)", "Tomato - leaf spot"],
        ["healthy leaves", "Healthy leaf"],
        ["viruses", "virus"],
        ["Lilies", "lily"],
        ["tomatoes", "tomato"],
        ["rust scab", "scab rust"],
        ["1", "1.0", "01"],
        ["stage 2", "stage2", "Stage_02"],
        ["mildiú", "mildiu"],
        ["Lady\u2019s slipper", "Lady's Slipper"],
    ],
)
def test_spellings_of_one_name_are_caught(names):
    assert [set(alike) for alike in name_variants(pd.Series(names))] == [set(names)]


@pytest.mark.parametrize(
    "names",
    [
        ["AA", "Aa", "aa", "AaBb", "AABb"],
        ["+ve", "-ve", "ve"],
        ["C", "C+", "C++", "C-"],
        ["1", "-1", "1.5", "15", "1-5", "1.1", "1.10", "10", "1,000", "<1", ">1", "1%"],
        ["1-11", "11-1", "dose 1", "dose -1", "+", "-", "_"],
        ["Col x Ler", "Ler x Col"],
        ["R", "RS", "M", "MS", "MR", "MRS", "grass", "gras s2"],
        ["かき", "かぎ", "धान", "धन"],
    ],
)
def test_different_classes_are_left_alone(names):
    assert name_variants(pd.Series(names)) == []
    assert settle(names, "merge") == names


def test_the_rows_that_the_message_offers_settle_it(tmp_path):
    labels = ["Pepper, bell", "Pepper, bell", "pepper_bell", "spot", "spot", "spots"]
    with pytest.raises(InputError, match=r"data\.rename") as refusal:
        settle(labels)
    rows = re.search(r"\[ (.*) \]", str(refusal.value))[1].replace(" | ", "\n")
    assert rename(tmp_path, rows, labels) == ["Pepper, bell"] * 3 + ["spot"] * 3
    assert settle(labels, "merge") == ["Pepper, bell"] * 3 + ["spot"] * 3


def test_merging_does_not_depend_on_order_and_leaves_nothing_to_merge():
    chance = random.Random(0)
    pool = ["Rust", "rusts", "RUST", "red_rot", "RedRots", "rot red", "redrot", "AA", "Aa", ""]
    for _ in range(30):
        labels = chance.choices(pool, k=12)
        merged = settle(labels, "merge")
        assert settle(labels[::-1], "merge") == merged[::-1]
        assert settle(merged) == merged


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (ROWS, "utf-8"),
        ("from,to\n" + ROWS, "utf-8-sig"),
        ("Names for 2024\n\nantes,después\n" + ROWS + ",\n", "utf-8"),
        ("old;new\r\nRedRot;red rot\r\nCañas, old;caña\r\n1;mild\r\n", "cp1252"),
        ("\tRedRot\tred rot\n\tCañas, old\tcaña\n\t1\tmild\n", "utf-16"),
        (ROWS.replace("RedRot", "red_rot ").replace("1,", "1.0,") + "absent,x\n", "utf-8"),
        (ROWS + ROWS, "utf-8"),
        (',New name,Class,Why\n0,red rot,RedRot,\n1,caña,"Cañas, old",x\n2,mild,1,y\n', "utf-8"),
    ],
)
def test_rename_tables_as_people_save_them_read_alike(tmp_path, text, encoding):
    assert rename(tmp_path, text, encoding=encoding) == RENAMED


def test_a_workbook_renames_too(tmp_path):
    book = openpyxl.Workbook()
    for row in [("RedRot", "red rot"), ("Cañas, old", "caña"), (1, "mild")]:
        book.active.append(row)
    book.save(tmp_path / "names.xlsx")
    assert settle(LABELS, rename=tmp_path / "names.xlsx") == RENAMED


def test_all_rows_apply_at_once(tmp_path):
    assert rename(tmp_path, "a,b\nb,a\nc,a\n", list("abc")) == list("baa")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("from,to\n", "no row of two"),
        ("RedRot\n", "row 1 needs just two"),
        (ROWS + "healthy,\n", "row 4 needs just two"),
        (ROWS + "healthy,a,b\n", "row 4 needs just two"),
        (ROWS + "RedRot,other\n", "second new name"),
        ('RedRot,"red rot\n1,mild\n', "line 1 opens a quote"),
    ],
)
def test_an_unclear_rename_table_gets_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        rename(tmp_path, text)


def test_a_set_is_matched_to_a_models_classes_only_where_that_is_safe():
    def match(labels, classes):
        return list(match_classes(pd.Series(labels), classes))

    assert match(["red_rots", "new", ""], ["RedRot", "Rust"]) == ["RedRot", "new", ""]
    assert match(["Aa"], ["AA", "BB"]) == ["Aa"]
    assert match(["RUST"], ["Rust", "rust"]) == ["RUST"]
    assert match(["rust", "Rust"], ["Rust"]) == ["rust", "Rust"]
