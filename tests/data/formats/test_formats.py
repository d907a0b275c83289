"""A table as people save it gives the same arrays as its clean twin, or an error that names the cause."""

import datetime
import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from biomedpy.data.cells.cells import read_cells
from biomedpy.data.formats import limits
from biomedpy.data.formats.errors import SheetNeededError
from biomedpy.data.load import inspect_table
from biomedpy.data.options import TableOptions
from biomedpy.data.table import Feature
from biomedpy.errors import InputError

OPTIONS = TableOptions("diagnosis", ("malignant",))
HEADER = ["age", "crp", "site", "diagnosis"]
ROWS = [
    [41, 1.5, "Zürich", "benign"],
    [63, 1204.25, "None", "malignant"],
    [55, None, "São Paulo", "benign"],
    [70, -0.125, "Zürich", "malignant"],
    [38, 2.375, "None", "benign"],
    [59, 17.0, None, "malignant"],
]
VALUES = [[41, 1.5, 2], [63, 1204.25, 0], [55, np.nan, 1], [70, -0.125, 2], [38, 2.375, 0], [59, 17, np.nan]]


def text(separator=",", spell=str):
    rows = [["" if cell is None else spell(cell) for cell in row] for row in [HEADER, *ROWS]]
    return "".join(separator.join(row) + "\n" for row in rows)


def each_line(change):
    return "".join(change(number, line) + "\n" for number, line in enumerate(CLEAN.splitlines()))


def assert_clean(table):
    assert table.features == (Feature("age"), Feature("crp"), Feature("site", ("None", "São Paulo", "Zürich")))
    np.testing.assert_array_equal(table.values, VALUES)
    assert table.classes == ("benign", "malignant")
    assert table.labels.tolist() == [0, 1, 0, 1, 0, 1]


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def book(**sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    made.save(buffer)
    return buffer.getvalue()


CLEAN = text()
FRAME = pd.DataFrame(ROWS, columns=HEADER)
ARFF = """% a comment, with 'quotes
@RELATION 'a study'
@attribute\tage\tINTEGER
@attribute "crp" real % mg/l
@attribute 'site' { 'Zürich', None,'São Paulo' }
@attribute diagnosis{benign,malignant}

@data
41,1.5,'Zürich',benign,
% between rows
 63 ,\t1204.25, None ,malignant % after a row
55,?,"São Paulo",benign
{0 70, 1 -0.125, 3 malignant}
38\t2.375\tNone\tbenign
59,,17,?,malignant\t
"""
SAME = {
    "clean": CLEAN,
    "tabs": text("\t"),
    "bars": text("|"),
    "semicolons and decimal commas": text(";").replace(".", ","),
    "tabs and decimal commas": text("\t").replace(".", ","),
    "quoted decimal commas": text(spell=lambda cell: f'"{cell}"').replace(".", ","),
    "thousands points": text(";").replace(".", ",").replace("1204", "1.204"),
    "thousands commas": CLEAN.replace("1204.25", '"1,204.25"'),
    "thousands spaces": CLEAN.replace("1204", "1\u202f204"),
    "typeset minus": CLEAN.replace("-0", "\u22120"),
    "full-width digits": CLEAN.replace("41", "\uff14\uff11"),
    "sep line": "sep=;\r\n" + text(";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": text("\t").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "bare CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "titles": "Biopsies; 2024\n\nExported:,3 May,by hand\n" + CLEAN,
    "title with commas": "Biopsies of men, women, children, 2023 and 2024, all sites\n" + CLEAN,
    "heading named like the label": "Patient,Laboratory,,Diagnosis\n" + CLEAN,
    "fenced": f"```csv\n{CLEAN}```\n",
    "padded title": "Biopsies,,,\n,,,\n" + CLEAN,
    "headings over groups": "Patient,Laboratory,Other,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("benign\n", "benign\n\n,,,\n  \n"),
    "units": CLEAN.replace("diagnosis\n", "diagnosis\nyears,mg/l,,(histology)\n"),
    "repeated header": CLEAN.replace("\n70", "\nage,crp,site,diagnosis\n70"),
    "totals and a footer": CLEAN + "Total,1225,,6\n\nSource: the hospital's records\n",
    "a block of summaries": CLEAN + "Mean,245,None,0.5\nSD,536,None,0.5\nMin,0,None,0\nMax,1204,None,1\n",
    "one short summary": CLEAN + "Max,1204,None,1\n",
    "totals without a name": CLEAN + "326,1225,,\n",
    "separator after every line": CLEAN.replace("\n", ",\n"),
    "separator after some lines": each_line(lambda number, line: f"{line}," if number % 2 else line),
    "separator after the header": each_line(lambda number, line: f"{line}," if number == 0 else line),
    "spaces around": text(spell=lambda cell: f" {cell}  "),
    "tabs around": text(spell=lambda cell: f"\t{cell}\t"),
    "blanks around quotes": text(spell=lambda cell: f'\t "{cell}" '),
    "tab after each comma": text(",\t"),
    "newline in a quoted name": CLEAN.replace("São Paulo", '"São\nPaulo"'),
    "R's row names": each_line(lambda number, line: f"{number},{line}" if number else line),
    "unnamed index": FRAME.to_csv(),
    "index saved twice": FRAME.to_csv(index_label="Unnamed: 0"),
    "index saved again": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "labels in mixed case": CLEAN.replace("benign", "BENIGN", 1).replace("malignant", "Malignant.", 1),
    "words for missing": CLEAN.replace("55,,", "55,#DIV/0!,").replace(",,", ",N/A,"),
    "ARFF": ARFF,
    "ARFF from Windows": ARFF.replace("\n", "\r\n").encode("utf-8-sig"),
    "Parquet": FRAME.to_parquet(),
    "workbook": book(data=[HEADER, *ROWS]),
    "numbers stored as text": book(data=[HEADER, ["41", "1,5", *ROWS[0][2:]], *ROWS[1:]]),
    "table away from the corner": book(data=[["Biopsies"], [], *([None, *row] for row in [HEADER, *ROWS])]),
    "codebook first": book(codes=[["name", "unit"], ["diagnosis", "text"]], empty=[], data=[HEADER, *ROWS]),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_equals_the_clean_file(save, form):
    assert_clean(inspect_table(save(SAME[form]), OPTIONS))


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.convert_dtypes(), FRAME.astype(object), FRAME.astype({"site": "category"})]
)
def test_a_dataframe_equals_the_clean_file(frame):
    assert_clean(inspect_table(frame, OPTIONS))


def notes_by_code(path):
    return {note.code: note for note in inspect_table(path, OPTIONS).notes}


@pytest.mark.parametrize(
    ("form", "code", "place"),
    [
        ("titles", "skipped-title", "lines 1, 3"),
        ("empty rows", "skipped-empty-rows", "lines 5, 10, 15"),
        ("units", "skipped-units", "line 2"),
        ("repeated header", "skipped-repeated-header", "line 5"),
        ("totals and a footer", "skipped-footer", "lines 8, 10"),
        ("unnamed index", "row-index", "column 1"),
        ("codebook first", "chosen-sheet", "codes"),
    ],
)
def test_whatever_is_left_out_is_reported_with_its_place(save, form, code, place):
    assert place in notes_by_code(save(SAME[form]))[code]


@pytest.mark.parametrize(
    ("form", "code", "cell"),
    [
        ("titles", "skipped-title", "Biopsies"),
        ("units", "skipped-units", "mg/l"),
        ("totals and a footer", "skipped-footer", "1225"),
    ],
)
def test_a_skipped_line_is_quoted_only_in_the_evidence(save, form, code, cell):
    note = notes_by_code(save(SAME[form]))[code]
    assert cell not in note
    assert cell in note.evidence


@pytest.mark.parametrize("form", ["clean", "byte-order mark", "UTF-16", "Windows-1252"])
def test_only_an_encoding_that_was_assumed_is_a_caveat(save, form):
    expected = ["assumed-encoding"] if form == "Windows-1252" else []
    assert [note.code for note in read_cells(save(SAME[form])).caveats] == expected


def test_a_choice_of_sheets_has_its_own_error(save):
    with pytest.raises(SheetNeededError):
        read_cells(save(book(a=[HEADER, *ROWS], b=[HEADER, *ROWS])))


@pytest.mark.parametrize(
    "content",
    ["1,5;2,25;a\n3,5;4,75;b\n", "  1.5   2.25 a\n  3.5   4.75 b\n", "Study\n1.5,2.25,a,\n3.5,4.75,b\n"],
)
def test_files_without_a_header(save, content):
    table = inspect_table(save(content), TableOptions("3", ("b",), header=False))
    assert table.values.tolist() == [[1.5, 2.25], [3.5, 4.75]]


REFUSED = {  # each with the words that its refusal must hold, in this order
    "empty": ("", "empty"),
    "only a byte-order mark": (b"\xef\xbb\xbf", "empty"),
    "header alone": ("age,diagnosis\n", "no row of data"),
    "binary": (bytes(range(256)) * 9, "not a table"),
    "UTF-16 without a mark": (CLEAN.encode("utf-16-le"), "UTF-16"),
    "web page": ("<!DOCTYPE html>\n<p>a,b\n<p>c,d", "not a table"),
    "JSON": ('[{"age": 1, "diagnosis": "benign"},\n{"age": 2}]', "not a table"),
    "cut workbook": (SAME["workbook"][:900], "damaged"),
    "cut Parquet": (SAME["Parquet"][:900], "damaged"),
    "nested Parquet": (pd.DataFrame({"scan": [[1], [2]]}).to_parquet(), '"scan" holds lists'),
    "comma in a value": (CLEAN.replace("1204", "1,204"), "line 3", "5 cells"),
    "spill past a closing separator": (CLEAN.replace("\n", ",\n").replace("1204", "1,204"), "line 3", "5 cells"),
    "short row": (CLEAN.replace("55,,", "55,"), "line 4", "3 of the 4"),
    "a name too few": (each_line(lambda number, line: f"{line},{number}" if number else line), "row name"),
    "open quote": (CLEAN.replace("None", '"None', 1), "line 3", "quote"),
    "two open quotes": (CLEAN.replace("None", '"None'), "line 3", "quote"),
    "two ditto marks": (
        each_line(lambda number, line: line + (",note" if number == 0 else ',"' if number in (2, 4) else ",")),
        "line 3",
        "quote",
        "line 5",
    ),
    "no header": (CLEAN.partition("\n")[2], "`header=False`"),
    "rows in one cell": (each_line(lambda _, line: f'"{line}"'), "Text to Columns"),
    "no label": (CLEAN.replace("diagnosis", "diagnoses"), "diagnoses?"),
    "two labels": (CLEAN.replace("site", "diagnosis"), "columns 3 and 4", '"diagnosis"'),
    "infinity": (CLEAN.replace("17.0", "-Inf"), "line 7", "crp", "-Inf", "infinite"),
    "overflow": (CLEAN.replace("17.0", "1e300"), "line 7", "crp", "1e300", "limit"),
    "two tables": (book(a=[HEADER, *ROWS], b=[HEADER, *ROWS]), "a, b", "`sheet`"),
    "ARFF without data": (ARFF.partition("@data")[0], "no @data"),
    "ARFF of another kind": (ARFF.replace("INTEGER", "relational"), "line 3", "@attribute"),
    "ARFF with a short row": (ARFF.replace("55,?,", "55,"), "line 12", "3 of the 4"),
    "ARFF with a bad sparse row": (ARFF.replace("3 malignant", "4 malignant"), "line 13", "sparse"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_refusals_name_the_file_and_the_cause(save, form, caplog):
    content, *words = REFUSED[form]
    with pytest.raises(InputError, match=".*".join(map(re.escape, ["table.csv", *words]))):
        inspect_table(save(content), OPTIONS)
    assert not caplog.records


def test_a_header_is_not_taken_for_a_patient(save):
    with pytest.raises(InputError, match="Leave out `header=False`"):
        inspect_table(save(CLEAN), TableOptions("4", ("malignant",), header=False))


def test_numbers_can_name_columns(save):
    frame = pd.DataFrame([[5, 3, 9, 0], [4, 1, 7, 1], [2, 2, 8, 1]])
    table = inspect_table(save(frame.to_csv(index=False)), TableOptions("3"))  # the name wins over the position
    assert table.labels.tolist() == [0, 1, 1]


def test_a_patient_called_max_is_not_a_summary(save):
    assert len(read_cells(save("name,age\nAnn,3\nBo,4\nMax,5\n"))) == 3


def test_a_sheet_is_chosen_by_name_or_number(save):
    path = save(book(old=[HEADER, *ROWS[:2]], New=[HEADER, *ROWS]))
    assert [len(read_cells(path, sheet=sheet)) for sheet in ("old", "new", "2")] == [2, 6, 6]
    with pytest.raises(InputError, match="Did you mean old"):
        read_cells(path, sheet="olde")


def test_typed_cells_read_as_their_text_would(save):
    rows = [[datetime.datetime(2024, 1, day, 9), day % 2 == 0, day / 8, float(day > 2)] for day in range(1, 5)]
    frame = pd.DataFrame(rows, columns=["seen", "smoker", "dose", "y"])
    for source in (frame, save(frame.to_parquet(), "a"), save(book(a=[list(frame), *rows]), "b")):
        table = inspect_table(source, TableOptions("y"))
        assert table.features == (Feature("smoker", ("False", "True")), Feature("dose"))
        assert table.classes == ("0", "1")
        assert (table.notes[-1].code, table.notes[-1].column) == ("dates", "seen")


def test_one_cell_in_a_far_corner_is_refused_before_memory_is_spent(save):
    far = openpyxl.Workbook()
    far.active["A1"] = far.active["XFD1048576"] = 1
    path = save("")
    far.save(path)
    with pytest.raises(InputError, match="limit of 30,000,000 cells"):
        read_cells(path)


@pytest.mark.parametrize(
    ("limit", "form"),
    [
        ("MAX_BYTES", "clean"),
        ("MAX_BYTES", "workbook"),
        ("MAX_ROWS", "Parquet"),
        ("MAX_COLUMNS", "ARFF"),
        ("MAX_CELLS", "clean"),
    ],
)
def test_limits(save, monkeypatch, limit, form):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match="limit"):
        read_cells(save(SAME[form]))


def test_an_archive_that_is_no_workbook_and_a_folder_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("table.csv", CLEAN)
        archive.writestr("other.csv", CLEAN)
    for path in (tmp_path / "a.zip", tmp_path):
        with pytest.raises(InputError, match="not a table"):
            read_cells(path)


def test_random_tables_survive_every_dialect(save):
    random = np.random.default_rng(0)
    words = ["a b", 'say "x"', "p;q", "p,q", "r|s", "é"]
    for _ in range(60):
        rows = random.integers(2, 30)
        columns = random.integers(1, 5)
        numbers = random.normal(size=(rows, columns)) * 10.0 ** random.integers(-8, 8, columns)
        frame = pd.DataFrame(numbers).add_prefix("x").mask(random.random(numbers.shape) < 0.1)
        frame.insert(0, "word", random.choice(words, rows))
        separator = str(random.choice(list(",;\t|")))
        content = frame.to_csv(sep=separator, decimal=str(random.choice(list(".,"))), index=False)
        cells = read_cells(save(content))
        assert cells.text(0) == frame["word"].tolist(), content
        np.testing.assert_array_equal(np.transpose([cells.numbers(at + 1) for at in range(columns)]), frame.iloc[:, 1:])


def test_cells_that_a_workbook_shows_but_does_not_hold_are_reported(save):
    made = openpyxl.load_workbook(io.BytesIO(SAME["workbook"]))
    made.active.merge_cells("C2:C3")
    made.active["B2"] = "=A2/2"
    buffer = io.BytesIO()
    made.save(buffer)
    notes = notes_by_code(save(buffer.getvalue()))
    assert "row 3" in notes["merged-cells"]
    assert "unsaved-formulas" in notes
    assert notes_by_code(save(SAME["workbook"])).keys().isdisjoint({"merged-cells", "unsaved-formulas"})


def test_a_merged_cell_holds_for_each_of_its_rows(save):
    book = openpyxl.Workbook()
    rows = [["age", "site", "crp"], [61, "A", 1], [None, None, 2], [None, "B", 3], [None, None, 4], [70, "C", 5]]
    for row in rows:
        book.active.append(row)
    book.active.merge_cells("A2:A4")
    book.active.merge_cells("B4:B5")
    buffer = io.BytesIO()
    book.save(buffer)
    cells = read_cells(save(buffer.getvalue()))
    np.testing.assert_array_equal(cells.numbers(0), [61, 61, 61, np.nan, 70])
    assert cells.text(1) == ["A", "", "B", "B", "C"]


@pytest.mark.parametrize(
    ("table", "others", "codes"),
    [
        ("data/t.csv", ["data/.DS_Store", "__MACOSX/data/._t.csv", "Thumbs.db", ".git/config"], []),
        ("./t.csv", ["~$t.csv"], []),
        ("readme.csv", [], []),
        ("t.txt", ["README.txt", "LICENSE", "protocol.pdf"], ["chosen-file"]),
        ("t.data", ["t.names", "Index", "liesmich.txt"], ["chosen-file"]),
        ("t.csv", ["t_codebook.xlsx", "data dictionary.csv", "analysis.R"], ["chosen-file"]),
    ],
)
def test_the_one_table_of_an_archive_is_read(tmp_path, table, others, codes):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in others:
            archive.writestr(name, "other")
        archive.writestr(table, "age,crp\n61,2\n70,3\n")
    cells = read_cells(tmp_path / "a.zip")
    assert cells.text(0) == ["61", "70"]
    assert [note.code for note in cells.notes] == codes


def test_a_last_patient_with_rare_findings_is_not_a_total(save):
    rows = "".join(f"{int(row in (30, 39))},{int(row in (31, 39))},{row % 2}\n" for row in range(40))
    assert len(read_cells(save("a,b,y\n" + rows))) == 40
