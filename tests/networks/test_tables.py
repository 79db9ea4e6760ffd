"""CSV files as people save them give the clean file's rows, or a message that names the cause."""

from pathlib import Path

import numpy as np
import pytest

from models import datasets, tables
from models.errors import InputError
from models.tables import Layout

CLEAN = "length,mass,label\n1.5,20,oak\n0.25,-3,red ash\n300,4,oak\n"


def read(text, **layout):
    Path("trees.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return datasets.load(Path("trees.csv"), Layout(**layout))["train"]


SAVED_OTHERWISE = {
    "as it is": CLEAN,
    "by Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "capitals": CLEAN.replace("label", "LABEL"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "a title": "Trees of 2024,,\nMeasured in spring\n\n" + CLEAN,
    "units": CLEAN.replace("label\n", "label\nm,kg,\n"),
    "row numbers saved twice": "".join(map("{},{}\n".format, ["Unnamed: 0", 0, 1, 2], CLEAN.splitlines())),
    "by numpy.savetxt": '# length mass label\n1.5 20 oak\n0.25 -3 "red ash"\n300 4 oak\n',
    "padded": CLEAN.replace("\n", ",,\n"),
    "row numbers": "".join(f"{n},{line}\n" for n, line in zip(["", 0, 1, 2], CLEAN.splitlines())),
}


@pytest.mark.parametrize("form", SAVED_OTHERWISE)
def test_other_forms_give_the_same_rows(form):
    rows = read(SAVED_OTHERWISE[form])
    assert rows.x.tolist() == [[1.5, 20], [0.25, -3], [300, 4]]
    assert (rows.y.tolist(), rows.column_names) == (["oak", "red ash", "oak"], ["length", "mass"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-3", ""), r"row 3, column 2 \('mass'\) has no value"),
        (CLEAN.replace("-3", "NA"), r"row 3, column 2 \('mass'\) has no value, only 'NA'"),
        (CLEAN.replace("-3", "#DIV/0!"), r"row 3, column 2 \('mass'\): '#DIV/0!' is not a number"),
        (CLEAN.replace("-3,", ""), "row 3, column 3: the row has 2 values, but the table has 3"),
        (CLEAN.replace("-3", "-3,7"), "row 3, column 4: the row has 4 values"),
        (CLEAN.replace("20", '"1,200"'), "row 2, column 2 .* more than one way"),
        (CLEAN.replace("red ash", ""), "row 3, column 3 .* the label is missing"),
        ("x,label\n1,0\n2,NA\n3,1\n", "row 3, column 2 .* the label is missing"),
        (CLEAN.replace("red ash", "Oak"), "row 3, column 3 .* 'Oak' is nearly the earlier 'oak'"),
        ("x,label\n1,0\n2,0.5\n", "row 3, column 2 .* 0.5 is not a class"),
        ("id,label,x,y\na,oak,1\nb,ash,1,2\nc,oak,3,4\n", "row 2, column 4: the row has 3 values"),
        ("0,1,2\n5,6,7\n", "--header or --no-header"),
        ("400,410,420,430\n5,1,7,2\n", "--header or --no-header"),
        ("400,415,kind\n" + "5,1,oak\n6,2,ash\n" * 5, "--header or --no-header"),
        (CLEAN.replace("1.5,20", "NA,NA"), r"row 2, column 1 \('length'\) has no value"),
        (CLEAN.replace("1.5,20", ","), r"row 2, column 1 \('length'\) has no value"),
        (CLEAN.replace("red ash", '"red ash'), "row 3: .* quotation mark left open"),
        (CLEAN.replace(",oak", ',"oak', 1).replace("ash", 'ash"'), "quotation mark left open"),
        (CLEAN + "301.75,21,Total\n", "row 5, column 3 .* sums up the others"),
        ("length,mass\n", "no rows of numbers"),
        ("", "no rows of numbers"),
        (CLEAN.encode("utf-16"), "--encoding"),
    ],
)
def test_faults_are_named_by_row_and_column(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_columns_are_chosen_by_name_or_number():
    rows = read("7,1,2,0\n8,3,4,1\n", label="-1", ignore=["1"])
    assert (rows.x.tolist(), rows.y.tolist()) == ([[1, 2], [3, 4]], [0, 1])
    assert read(CLEAN.encode("utf-16"), ignore=["Length"], encoding="utf-16").x.tolist() == [[20], [-3], [4]]
    with pytest.raises(InputError, match="no column 'kind': its columns are 'length', 'mass', 'label'"):
        read(CLEAN, label="kind")


def test_an_unknown_encoding_is_named():
    with pytest.raises(InputError, match="unknown encoding: utf9"):
        read(CLEAN, encoding="utf9")


def test_letters_of_either_case_are_different_classes():
    assert read("x,label\n1,a\n2,A\n").y.tolist() == ["a", "A"]


def test_pixels_are_kept_as_bytes_until_a_value_needs_more(monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_VALUES", 2)
    assert read("3,255\n7,0\n").x.dtype == np.uint8
    assert read("3,255\n7,0\n0.1,256\n1,2\n").x.tolist() == [[3, 255], [7, 0], [0.1, 256], [1, 2]]
