"""A cell that is merged downwards fills its rows, in every kind of workbook."""

import numpy as np
import openpyxl
import pytest
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableHeaderRows, TableRow

from biomedpy.data.cells.cells import read_cells
from biomedpy.data.formats import opendocument
from biomedpy.data.formats.merges import Merge

HEADER = ["a", "b", "c", "d"]


def random_sheet(random):
    """The rows as they are shown, and the merges. The last column has none, so that no row is empty."""
    rows = random.integers(1, 1000, (30, len(HEADER))).astype(float)
    merges = []
    for column in range(len(HEADER) - 1):
        for top in range(0, len(rows), 5):
            height = int(random.integers(1, 5))
            rows[top : top + height, column] = rows[top, column]
            if height > 1:
                merges.append(Merge(top + 2, top + height + 1, column))
        rows[4::5, column] = np.nan  # under a merge, and no part of it
    return rows, merges


def stored_cells(rows, merges):
    """By line and column. A merge's first cell alone is stored."""
    cells = {(1, column): name for column, name in enumerate(HEADER)}
    cells |= {(row + 2, column): float(value) for (row, column), value in np.ndenumerate(rows) if not np.isnan(value)}
    for merge in merges:
        for line in range(merge.first_line + 1, merge.last_line + 1):
            del cells[line, merge.column]
    return cells


def write_xlsx(sheets, path):
    book = openpyxl.Workbook()
    for name, (rows, merges) in sheets.items():
        sheet = book.create_sheet(name)
        for (line, column), value in stored_cells(rows, merges).items():
            sheet.cell(line, column + 1, value)
        for first, last, column in merges:
            sheet.merge_cells(start_row=first, end_row=last, start_column=column + 1, end_column=column + 1)
    book.save(path)


def write_xls(sheets, path):
    book = xlwt.Workbook()
    for name, (rows, merges) in sheets.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        for first, last, column in merges:
            sheet.merge(first - 1, last - 1, column, column)
        for (line, column), value in stored_cells(rows, merges).items():
            sheet.write(line - 1, column, value)
    book.save(str(path))


def ods_cell(value, **attributes):
    if isinstance(value, str):
        return TableCell(valuetype="string", stringvalue=value, **attributes)
    return TableCell(valuetype="float", value=value, **attributes)


def ods_row(*cells, **attributes):
    row = TableRow(**attributes)
    for cell in cells:
        row.addElement(cell)
    return row


def save_ods(sheets, path):
    book = OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        sheet = Table(name=name)
        for row in rows:
            sheet.addElement(row)
        book.spreadsheet.addElement(sheet)
    book.save(path)


def ods_rows(rows, merges):
    cells = stored_cells(rows, merges)
    heights = {(first, column): last - first + 1 for first, last, column in merges}
    covered = {(line, column) for first, last, column in merges for line in range(first + 1, last + 1)}

    def cell(place):
        if place in covered:
            return CoveredTableCell()
        if place in heights:
            return ods_cell(cells[place], numberrowsspanned=heights[place])
        return ods_cell(cells[place]) if place in cells else TableCell()

    return [ods_row(*(cell((line, column)) for column in range(len(HEADER)))) for line in range(1, len(rows) + 2)]


def write_ods(sheets, path):
    save_ods({name: ods_rows(*sheet) for name, sheet in sheets.items()}, path)


@pytest.mark.parametrize("write", [write_xlsx, write_xls, write_ods])
def test_each_sheet_is_read_as_it_is_shown(tmp_path, write):
    random = np.random.default_rng(0)
    sheets = {name: random_sheet(random) for name in ("first", "Süd & Nord", "last")}
    write(sheets, tmp_path / "book")
    for name, (rows, _) in sheets.items():
        cells = read_cells(tmp_path / "book", sheet=name)
        np.testing.assert_array_equal(np.transpose([cells.numbers(at) for at in range(len(HEADER))]), rows)
        assert "merged-cells" in {note.code for note in cells.notes}


def test_opendocument_counts_repeated_rows_and_cells(tmp_path):
    heading = TableHeaderRows()
    heading.addElement(ods_row(*map(ods_cell, HEADER)))
    rows = [
        ods_row(TableCell(numbercolumnsrepeated=1024), numberrowsrepeated=3),
        heading,
        ods_row(ods_cell(1, numbercolumnsrepeated=4), numberrowsrepeated=2),
        ods_row(ods_cell(2, numbercolumnsrepeated=2), ods_cell(3, numberrowsspanned=3, numbercolumnsrepeated=2)),
        ods_row(ods_cell(4, numbercolumnsrepeated=2), CoveredTableCell(numbercolumnsrepeated=2), numberrowsrepeated=2),
        ods_row(
            ods_cell(5, numbercolumnsrepeated=4), TableCell(numberrowsspanned=2, numbercolumnsrepeated=1_000_000_000)
        ),
    ]
    save_ods({"data": rows}, tmp_path / "book")
    assert opendocument.opendocument_merges(tmp_path / "book", "data", 4) == [Merge(7, 9, 2), Merge(7, 9, 3)]
    np.testing.assert_array_equal(read_cells(tmp_path / "book").numbers(3), [1, 1, 3, 3, 3, 5])


@pytest.mark.parametrize("has_merges", [False, True])
def test_skipping_the_walk_changes_no_result(tmp_path, monkeypatch, has_merges):
    rows, merges = random_sheet(np.random.default_rng(1))
    merges = merges if has_merges else []
    write_ods({"data": (rows, merges)}, tmp_path / "book")
    found = opendocument.opendocument_merges(tmp_path / "book", "data", 4)
    monkeypatch.setattr(opendocument, "_may_have_merges", lambda _: True)
    assert (
        found == opendocument.opendocument_merges(tmp_path / "book", "data", 4) == sorted(merges, key=lambda m: m[::2])
    )
