"""One table in every format and layout gives the same values. A damaged or oversized file gets one line."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt

import biomedpy
from biomedpy import InputError
from biomedpy.data.cells.cells import read_cells
from biomedpy.data.formats import isolation, limits
from biomedpy.data.formats.delimited import reader


def random_table(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(20, 60))
    numbers = (random.normal(size=(rows, 3)) * 10.0 ** random.integers(-1, 4, 3)).round(2)
    frame = pd.DataFrame(numbers, columns=["crp", "esr", "alb"]).mask(random.random(numbers.shape) < 0.1)
    frame["visits"] = random.integers(0, 4, rows).astype(float)
    return frame.assign(side=np.resize(["left", "both", "right"], rows), y=random.permutation(rows) % 2)


def rows_of(frame):
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def write_xls(rows, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for line, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
        for at, cell in enumerate(row):
            if cell is not None:
                sheet.write(line, at, cell)
    book.save(str(path))


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/table.csv", content)
    return buffer.getvalue()


def arff(frame, keel):
    kinds = {"side": "{left, right, both}", "y": "{0, 1}"}
    number = "real[-9, 9]" if keel else "real"
    lines = ["@relation r", *(f"@attribute {name} {kinds.get(name, number)}" for name in frame)]
    if keel:
        lines += ["@inputs crp, esr, alb, visits, side", "@outputs y"]
    return "\n".join([*lines, "@data", frame.to_csv(index=False, header=False, na_rep="<null>" if keel else "?")])


def as_r(frame, separator):
    text = frame.set_axis([f"m{row}" for row in frame.index]).to_csv(sep=separator, quoting=2, index_label=False)
    return text.replace('""', "NA")


def labelled(write):
    def save(frame, path):
        codes = frame.side.map({"left": 1, "right": 2, "both": 7})
        write(frame.assign(side=codes), path, variable_value_labels={"side": {1: "left", 2: "right", 7: "both"}})

    return save


def packed(compress):
    return lambda frame, path: path.write_bytes(compress(frame.to_csv(index=False).encode()))


def text(make):
    return lambda frame, path: path.write_text(make(frame).replace("\r", ""))


def turned(frame):
    return frame.set_axis([f"S{row}" for row in frame.index]).T


WRITERS = {
    "gzip": packed(gzip.compress),
    "bzip2": packed(bz2.compress),
    "xz": packed(lzma.compress),
    "zstd": packed(lambda content: pa.compress(content, "zstd", asbytes=True)),
    "zip": packed(zipped),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, engine="openpyxl"),
    "ods": lambda frame, path: frame.to_excel(path, index=False, engine="odf"),
    "xls": lambda frame, path: write_xls(rows_of(frame), path),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "sav": labelled(pyreadstat.write_sav),
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "dta": labelled(pyreadstat.write_dta),
    "old dta": lambda frame, path: frame.astype({"side": "category"}).to_stata(path, write_index=False, version=114),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, path, file_format_version=5),
    "arff": text(lambda frame: arff(frame, False)),
    "keel": text(lambda frame: arff(frame, True)),
    "R": text(lambda frame: as_r(frame, " ")),
    "R with commas": text(lambda frame: as_r(frame, ",")),
    "R unquoted": text(lambda frame: as_r(frame, "\t").replace('"', "")),
    "counter": text(lambda frame: frame.set_axis(frame.index + 1).to_csv(index_label="Obs")),
    "survey": text(
        lambda frame: frame.to_csv(index=False).replace("\n", "\nA?,B?,C?,D?,E?,F?\nq1,q2,q3,q4,q5,q6\n", 1)
    ),
    "transposed": text(lambda frame: turned(frame).to_csv(sep="\t", index_label="gene")),
    "transposed by R": text(lambda frame: "Series 7\n" + turned(frame).to_csv(sep="\t", index_label=False) + "!end\n"),
    "transposed without names": text(lambda frame: frame.T.to_csv(header=False)),
    "transposed xlsx": lambda frame, path: turned(frame).to_excel(path, engine="openpyxl"),
}


def saved(form, frame, folder):
    path = folder / f"table.{form.split()[-1]}"
    WRITERS[form](frame, path)
    return path.replace(folder / "table.dat")  # the content decides


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_and_layout_gives_the_same_table(tmp_path, form):
    for seed in range(1 if form.endswith(("sav", "dta", "xpt")) else 3):
        frame = random_table([seed, len(form)])
        expected = biomedpy.read_table(frame, "y")
        found = biomedpy.read_table(saved(form, frame, tmp_path), "y", transpose="transposed" in form)
        tolerance = 1e-14 if form == "xpt" else 0  # SAS transport files hold IBM's floats
        pd.testing.assert_frame_equal(found.frame, expected.frame, rtol=tolerance, atol=0)
        assert found.labels.tolist() == expected.labels.tolist()


@pytest.mark.parametrize("form", ["gzip", "bzip2", "xz", "zstd", "zip", "xlsx", "ods", "xls", "sav", "parquet"])
def test_a_cut_file_gets_one_line(tmp_path, form):
    path = saved(form, random_table(0), tmp_path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5 | 1])
    with pytest.raises(InputError, match=r"^\S+table\.dat: [^\n]*damaged[^\n]*$"):
        read_cells(path)


@pytest.mark.parametrize(("form", "lost"), [("xpt", 160), ("dta", 30)])
def test_a_cut_that_its_library_passes_is_noticed(tmp_path, form, lost):
    path = saved(form, random_table(0), tmp_path)
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(InputError, match="is cut"):
        read_cells(path)


@pytest.mark.parametrize("form", ["transposed", "transposed without names", "transposed xlsx"])
def test_cases_in_columns_are_refused_with_the_remedy(tmp_path, form):
    frame = random_table(0).assign(y=lambda frame: frame.y.map({0: "well", 1: "ill"}))
    for order in list(frame), list(frame)[::-1]:
        with pytest.raises(InputError, match="set `transpose`"):
            biomedpy.read_table(saved(form, frame[order], tmp_path), "y")
    with pytest.raises(InputError, match="Leave out `transpose`"):
        biomedpy.read_table(saved("gzip", frame, tmp_path), "y", transpose=True)


def test_a_frame_is_transposed_by_its_index_or_its_first_column():
    frame = random_table(0)
    for given in turned(frame), turned(frame).reset_index():
        found = biomedpy.read_table(given, "y", transpose=True)
        pd.testing.assert_frame_equal(found.frame, biomedpy.read_table(frame, "y").frame)


@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        ("age,Before,,After,,y", ",crp,esr,crp,esr,", "age,Before crp,Before esr,After crp,After esr"),
        (",Before,,After,,", "age,crp,esr,crp,esr,y", "age,Before crp,Before esr,After crp,After esr"),
        ("age,Day,Day,Day,Day,y", ",0,7,14,28,", "age,Day 0,Day 7,Day 14,Day 28"),
        ("Blood,,,,,y", "a,b,c,d,e,", "Blood a,Blood b,Blood c,Blood d,Blood e"),
        ("age,Blood,,d,e,y", ",b,c,,,", "age,Blood b,Blood c,d,e"),
        ("Study of blood,,,,,", "a,b,c,d,e,y", "a,b,c,d,e"),
    ],
)
def test_a_header_of_two_rows_is_joined(tmp_path, upper, lower, names):
    numbers = np.random.default_rng(0).normal(size=(20, 5)).round(2)
    body = pd.DataFrame(numbers).assign(y=np.arange(20) % 2).to_csv(index=False, header=False)
    (tmp_path / "t.csv").write_text(f"{upper}\n{lower}\n{body}")
    table = biomedpy.read_table(tmp_path / "t.csv", "y").frame
    assert ",".join(table) == names
    np.testing.assert_array_equal(table, numbers)
    cells = read_cells(tmp_path / "t.csv", expect=list(table))  # as a model looks for them
    assert [cells.named(name) for name in table] == [0, 1, 2, 3, 4]
    assert len(cells) == 20


def test_a_model_from_before_headers_were_joined_finds_its_columns(tmp_path):
    (tmp_path / "t.csv").write_text("age,Before,,y\n,crp,esr,\n" + "".join(f"{at},1.{at},2,1\n" for at in range(9)))
    former = ["age", "Before", "column 3"]
    assert list(map(read_cells(tmp_path / "t.csv", expect=former).named, former)) == [0, 1, 2]


def test_value_labels_and_declared_missing_values(tmp_path):
    frame = pd.DataFrame({"y": [0, 1] * 6, "pain": [0, 3, 5, 10, 99, 88] * 2, "ion": [1, 2, 9] * 4})
    labels = {
        "y": {0: "well", 1: "ill"},
        "pain": {0: "none", 88: "Refused", 99: "not asked"},
        "ion": {1: "Na", 2: "K", 9: "other"},
    }
    pyreadstat.write_sav(frame, tmp_path / "t", variable_value_labels=labels, missing_ranges={"pain": [99]})
    table = biomedpy.read_table(tmp_path / "t", "y", missing=9)
    assert table.summary["positive"] == "ill"
    np.testing.assert_array_equal(table.frame.pain[:6], [0, 3, 5, 10, np.nan, 88])
    assert table.summary["features"][1] == {
        "name": "ion",
        "kind": "categorical",
        "missing": 4,
        "levels": {"K": 4, "Na": 4},
    }
    coded = biomedpy.read_table(tmp_path / "t", "y", positive=0, numeric="ion", missing_in={"ion": "other"})
    assert coded.summary["positive"] == "well"
    np.testing.assert_array_equal(coded.frame.ion[:3], [1, 2, np.nan])


def test_a_declared_level_is_a_level(tmp_path):
    rows = "".join(f"{level},{at % 2}\n" for at, level in enumerate(["null", "N/A", "-", "?"] * 3))
    (tmp_path / "t").write_text("@relation r\n@attribute x {null,N/A,-}\n@attribute y {0,1}\n@data\n" + rows)
    (feature,) = biomedpy.read_table(tmp_path / "t", "y").summary["features"]
    assert (feature["levels"], feature["missing"]) == ({"-": 3, "N/A": 3, "null": 3}, 3)


@pytest.mark.parametrize(
    "dates",
    [
        pa.array([253402300799000] * 20, pa.timestamp("ms", "Europe/Paris")),
        pa.array([0, None, 10**15, 253402300799000] * 5, pa.timestamp("ms", "UTC")),
        pa.array([10**15, 10**11] * 10, pa.timestamp("ms")),
        pa.array([10**7, 10**4] * 10, pa.date32()),
    ],
)
def test_far_dates_are_dropped_as_dates(tmp_path, dates):
    pq.write_table(pa.table({"a": np.sin(range(20)), "until": dates, "y": np.arange(20) % 2}), tmp_path / "t")
    note = biomedpy.read_table(tmp_path / "t", "y").warnings[0]
    assert (note.code, note.column) == ("dates", "until")


def test_long_files_read_by_columns_as_they_would_by_rows(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    quickly = []
    pool = ["1.5", "", " 2 ", "é", '"a,b;c"', '"say ""x"""', '""', "NA", "\u00a07", '5"', ' "q"', '"two\nlines"']

    def read():
        try:
            cells = read_cells(tmp_path / "t")
        except InputError as error:
            return str(error)
        return cells.names, cells.lines.tolist(), cells.notes, list(map(cells.text, range(len(cells.names))))

    def spy(*arguments, real=reader.read_by_columns):
        grid = real(*arguments)
        quickly.append(grid)
        return grid

    for _ in range(60):
        mark = str(random.choice(list(",;\t|")))
        cells = random.choice(pool[: random.integers(1, len(pool) + 1)], (230, 2))
        lines = [mark.join("abc"), *(mark.join([str(at), *row]) for at, row in enumerate(cells))]
        for odd in random.choice(["", mark * 2, "A title here", mark.join("12345")], random.integers(0, 2)):
            lines.insert(random.choice([0, 49, 50, 51, 100, 180, 181, 182, 231]), odd)
        (tmp_path / "t").write_text("\n".join(lines) + "\n" * random.integers(0, 3), encoding="utf-8")
        monkeypatch.setattr(reader, "read_by_columns", spy)
        found = read()
        monkeypatch.setattr(reader, "read_by_columns", lambda *_: None)
        assert found == read()
    assert 20 < sum(grid is not None for grid in quickly) < 60


def rewritten(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name == member else content)


def repeated_text_xlsx(path):
    pd.DataFrame({"a": ["word"] * 3000}).to_excel(path, engine="xlsxwriter")
    rewritten(path, "xl/sharedStrings.xml", lambda xml: xml.replace(b"word", b"w" * 2_000_000))


def far_cell_xlsx(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CZ900000"] = 1
    book.save(path)


def repeated_ods(cell, rows, columns):
    def write(path):
        pd.DataFrame({"a": [1]}).to_excel(path, engine="odf")
        row = (
            f'<table:table-row table:number-rows-repeated="{rows}"><table:table-cell office:value-type="string" '
            f'table:number-columns-repeated="{columns}"><text:p>{cell}</text:p></table:table-cell></table:table-row>'
        )
        rewritten(path, "content.xml", lambda xml: xml.replace(b"</table:table>", row.encode() + b"</table:table>"))

    return write


BOMBS = {
    "text.xlsx": repeated_text_xlsx,
    "far.xlsx": far_cell_xlsx,
    "text.ods": repeated_ods("w" * 100_000, 1000, 100),
    "far.ods": repeated_ods("w", 90_000, 1000),
    "text.xls": lambda path: write_xls([["w" * 32_000] * 200] * 200, path),
    "far.xls": lambda path: write_xls({0: [1], 65_535: [None] * 255 + [1]}, path),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_workbook_that_unpacks_to_gigabytes_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(isolation, "_SPARE_BYTES", 60_000_000)  # sooner
    BOMBS[name](tmp_path / name)
    with pytest.raises(InputError, match="limit of 30,000,000 cells"):
        read_cells(tmp_path / name)


@pytest.mark.parametrize(
    ("limit", "content"), [("MAX_BYTES", b"a"), ("MAX_ROWS", b"\n"), ("MAX_CELLS", b","), ("MAX_CELLS", b"1  ")]
)
def test_compressed_text_is_judged_unpacked(tmp_path, monkeypatch, limit, content):
    monkeypatch.setattr(limits, limit, 10_000)
    (tmp_path / "t").write_bytes(gzip.compress(content * 3_000_000)[:-8])  # its damaged end is never reached
    with pytest.raises(InputError, match="limit"):
        read_cells(tmp_path / "t")


@pytest.mark.parametrize("row", [b'   1    "a b c d e f"  2.5 \n', b"1,a b c d e f,2.5\n"])
def test_blanks_that_separate_nothing_count_for_no_cell(tmp_path, monkeypatch, row):
    monkeypatch.setattr(limits, "MAX_CELLS", 3 * 100)
    (tmp_path / "t").write_bytes(gzip.compress(row * 100))
    assert len(read_cells(tmp_path / "t", header=False)) == 100


def test_text_that_parquet_stores_once_counts_in_every_cell(tmp_path):
    column = pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int32), ["w" * 500_000])
    pq.write_table(pa.table({"a": column}), tmp_path / "t", store_schema=False)
    with pytest.raises(InputError, match="limit of 500 MB"):
        read_cells(tmp_path / "t")


def test_a_statistical_file_is_judged_by_its_header(tmp_path):
    content = bytearray(saved("zsav", random_table(0), tmp_path).read_bytes())
    content[80:84] = (1_000_000_000).to_bytes(4, "little")  # the number of cases
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(InputError, match="limit of 2,000,000 rows"):
        read_cells(tmp_path / "t")
