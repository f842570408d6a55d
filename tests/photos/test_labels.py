import openpyxl
import pytest

from plantnet.errors import InputError
from plantnet.photos.labels import read_labels

PATHS = ["farm/12.JPG", "farm/caña (1).jpg", "other/b.png"]
EXPECTED = [[PATHS[0], "NA", "", "p1"], [PATHS[1], "-ve", "", "p1"], [PATHS[2], "rust", "", "7"]]
CLEAN = "path,label,group\nfarm/12.JPG,NA,p1\nfarm/caña (1).jpg,-ve,p1\nother/b.png,rust,7\n"


def read(tmp_path, text, paths=PATHS, encoding="utf-8", **columns):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    table, unmatched = read_labels(tmp_path / "t.csv", paths, columns)
    return table.drop(columns="disputed"), unmatched


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Survey 2024, north field\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace(",", " , ").replace("path", "File Name").replace("label", "Disease"),
        CLEAN.replace("farm/", "C:\\Users\\me\\farm\\"),
        CLEAN.replace("farm/", "").replace(".JPG", "").replace(".jpg", ""),
        CLEAN.replace("ñ", "n\u0303").replace("JPG", "jpg"),
        CLEAN.replace("-ve", "'-ve"),
        CLEAN.replace("group\n", "group,split\n"),
        CLEAN + CLEAN,
        CLEAN.replace("farm/12.JPG", "12.0").replace(",7", ",7.0"),
        CLEAN.replace("rust", "rust\u200b") + "other/b.png,#N/A,7\n",
    ],
)
def test_tables_as_people_save_them_read_alike(tmp_path, text):
    table, unmatched = read(tmp_path, text)
    assert (table.values.tolist(), unmatched) == (EXPECTED, [])


def test_a_workbook_reads_like_the_csv(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet("labels")
    rows = [[12, "NA", "p1"], ["caña (1)", "-ve", "p1"], ["b", "rust ", 7]]
    for row in [["Survey"], [], ["ID", "Class", "Plot"], *rows]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    table, _ = read_labels(tmp_path / "t.xlsx", PATHS, {"group": "plot"})
    assert table.drop(columns="disputed").values.tolist() == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "no header row"),
        ("path,species,disease\nb,x,y\n", "'species', 'disease'"),
        ("path,label,split\nb,x,holdout\n", "row 2: split is 'holdout'"),
        ("path,label,group\nb,x,1\n12,x,\n", "row 3: the group is blank"),
        ("path,label,group\nb,x,1\nb,x,2\n", "two groups"),
        ("path,label\nb,rust, severe\n", "row 2 has more cells"),
    ],
)
def test_an_ambiguous_table_gets_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(("encoding", "mark"), [("cp1252", ";"), ("utf-16", "\t")])
def test_excels_plain_csv_and_unicode_text_keep_their_accents(tmp_path, encoding, mark):
    table, _ = read(tmp_path, CLEAN.replace(",", mark), encoding=encoding)
    assert table.values.tolist() == EXPECTED


def test_a_name_never_labels_the_wrong_photo(tmp_path):
    with pytest.raises(InputError, match=r"could be a/1\.jpg, b/1\.jpg"):
        read(tmp_path, "path,label\n1.jpg,x\n", ["a/1.jpg", "b/1.jpg"])
    text = "path,label\n2023/p/1.jpg,x\n2024/p/2.jpg,y\n"
    table, unmatched = read(tmp_path, text, ["2024/p/1.jpg", "2024/p/2.jpg", "2025/3.jpg"])
    assert (list(table["label"]), unmatched) == (["y"], ["2023/p/1.jpg"])
    table, unmatched = read(tmp_path, text.replace("2.jpg", "1.jpg"), ["2024/p/1.jpg"])
    assert (list(table["label"]), unmatched) == (["y"], ["2023/p/1.jpg"])
