import random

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


def labels_of(tmp_path, text, paths=("a.jpg", "b.jpg", "c.jpg"), **columns):
    return list(read(tmp_path, text, list(paths), **columns)[0]["label"])


@pytest.mark.parametrize(
    "text",
    [
        "image_id,healthy,disease,pest\na,1,0,0\nb,0,1,0\nc,0,0,1\n",
        "file, healthy, disease, pest, Unlabeled\na, 1, 0, 0, 0\nb, 0, 1, 0, 0\nc, 0, 0, 1, 0\n",
        "id;healthy;disease;pest;seen\na;TRUE;FALSE;FALSE;1\nb;FALSE;TRUE;FALSE;1\nc;;;TRUE;1\n",
        ",file,healthy,disease,pest\n0,a,1.0,0.0,0.0\n1,b,0.0,1.0,0.0\n2,c,0.0,0.0,1.0\n",
    ],
)
def test_one_hot_headings_are_the_classes(tmp_path, text):
    assert labels_of(tmp_path, text) == ["healthy", "disease", "pest"]


def test_a_label_column_of_0_and_1_stays_one(tmp_path):
    rows = "\na,0,1\nb,1,0\nc,1,0\n"
    assert labels_of(tmp_path, "path,label,blurred" + rows) == list("011")
    assert labels_of(tmp_path, "path,disease,blurred" + rows, label="disease") == list("011")


def test_numbers_and_missing_values_make_no_extra_classes(tmp_path):
    assert labels_of(tmp_path, "path,label\na,1\nb,1.0\nc,1.5\n") == ["1", "1", "1.5"]
    assert labels_of(tmp_path, "path,label\na,x\nb,NaN\nc,N/A\n") == ["x", "", ""]
    from_r = '"","path","label"\n"1","a",NA\n"2","b","NA"\n"3","c","x,NA,y"\n'
    assert labels_of(tmp_path, from_r) == ["", "NA", "x,NA,y"]
    from_readr = "path,label,note\na,NA,NA\nb,x,NA\nc,y,torn\n"
    assert labels_of(tmp_path, from_readr) == ["", "x", "y"]


def test_label_studios_export_finds_the_original_photos(tmp_path):
    text = (
        "annotator,choice,id,image\n1,x,7,/data/upload/1/0a1b2c3d-ca%C3%B1a_1.jpg\n"
        '1,"{""choices"":[""y""]}",8,/data/local-files/?d=my%20set/farm/12.JPG\n'
        "1,z,9,https://example.org/other/b.png?token=1\n"
    )
    assert labels_of(tmp_path, text, PATHS) == ["y", "x", "z"]


@pytest.mark.parametrize(
    "rows",
    ['a,x,"torn\nb,y,\nc,z,\n', 'a,x,"torn\nb,y,"old"\nc,z,\n', 'a,x,"torn\nb,y,5"\nc,z,\n'],
)
def test_a_stray_quote_swallows_no_row(tmp_path, rows):
    with pytest.raises(InputError, match="line 2 opens a quote"):
        labels_of(tmp_path, "path,label,note\n" + rows)


def test_a_note_may_span_lines(tmp_path):
    text = 'path,label,note\na,x,"torn\nold, dry, brown"\nb,y,5" long\nc,z,"one\ntwo"\n'
    assert labels_of(tmp_path, text) == list("xyz")


@pytest.mark.parametrize(
    "mixed",
    ["{0},{1}\n{0},{2}", "{0},{1} {2}", '{0},"{1}, {2}"', "{0},{1}|{2}", "{0},\"['{1}', '{2}']\""],
)
def test_a_multi_label_table_is_refused(tmp_path, mixed):
    rows = [mixed.format(*row) for row in ("axy", "byz", "cxz")]
    text = "\n".join(["path,label", *rows, "d,x", "e,y", "f,z"])
    with pytest.raises(InputError, match=r"several labels to 3 photos.*multi-label"):
        labels_of(tmp_path, text, [f"{name}.jpg" for name in "abcdef"])


def test_a_name_made_of_two_others_is_still_a_name(tmp_path):
    text = "path,label\na,yellow\nb,rust\nc,yellow rust\n"
    assert labels_of(tmp_path, text) == ["yellow", "rust", "yellow rust"]


def test_any_western_names_survive_each_of_excels_encodings(tmp_path):
    chance = random.Random(0)
    names = [
        "caña",
        "Blätter",
        "brûlure",
        "Größe",
        "æble",
        "5 µm",
        "20°",
        "é",
        "l\u2019œil",
        "rust",
    ]
    for _ in range(20):
        labels = chance.choices(names, k=3)
        text = "path,label\r\n" + "".join(map("{},{}\r\n".format, "abc", labels, strict=True))
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
            assert labels_of(tmp_path, text, encoding=encoding) == labels, encoding


def test_utf_8_is_never_taken_for_another_encoding(tmp_path):
    chance = random.Random(0)
    for _ in range(40):
        labels = chance.choices(["锈病", "✅", "صدأ", "Ş", "Ржавчина", "±1", "rust"], k=3)
        text = "path,label\n" + "".join(map("{},{}\n".format, "abc", labels, strict=True))
        assert labels_of(tmp_path, text) == labels
