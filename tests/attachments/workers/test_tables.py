"""Tables as people save them give the right sum, or a remark that names the doubt."""

from datetime import date, time, timedelta
from decimal import Decimal

import pytest

from mercury_bot.attachments.workers.formats.detection import read_document
from tests.attachments.office_samples import workbook
from tests.attachments.samples import remarks_of, saved


def columns_of(found):
    table, rows = found
    cells = zip(*(line.split("\t") for line in rows.split("\n")[:-1]), strict=True)
    return {column.name: list(each) for column, each in zip(table.columns, cells, strict=True)}


def read(text):
    document = read_document(text.encode(), "sales.csv")
    (found,) = document.tables
    return columns_of(found), remarks_of(document)


@pytest.mark.parametrize(
    "text",
    [
        "region,amount\nNorth,1200.50\nSouth,-80\nEast,3",
        "\ufeffregion;amount\r\nNorth;1.200,50\r\nSouth;-80\r\nEast;3\r\n",
        "sep=|\nregion|amount\nNorth|1 200,5\nSouth|80-\nEast|3",
        'region, amount\nNorth, "$1,200.50"\nSouth, ($80.00)\nEast, $3',
        "region\tamount\rNorth\t1'200.50 CHF\rSouth\t−80 CHF\rEast\t3 CHF",
        "Sales 2030;\n;\nregion;amount\n\nNorth;1\u00a0200,50 €\n;\nSouth;-80,00 €\nEast;3,00 €\n\n",
        "Customer,Acme\nAccount,4711\n\nregion,amount\nNorth,1200.5\nSouth,-80\nEast,3",
        "Printed on Friday, 3 May\n,region,amount,\n,North,1200.5,\n,region,amount,\n,South,-80,\n,East,3,",
        "```csv\nregion,amount\nNorth,１２００．５\nSouth,-80\nEast,3\n```\n",
        "amount\n1200,50\n-80,00\n3,00",
    ],
)
def test_the_same_table_saved_in_many_ways(text):
    columns, remarks = read(text)
    assert ([*map(Decimal, columns["amount"])], remarks) == ([Decimal("1200.5"), -80, 3], {})


def test_totals_and_notes_do_not_count_but_a_company_called_total_does():
    columns, remarks = read(
        "region,shop,amount\nNorth,a,1\nNorth,b,2\nNorth total,,3\nTotal,c,4\nSouth,d,5\nSubtotal,,9\n"
        "Grand total,,12\n\nSource: our ledger"
    )
    assert columns["amount"] == ["1", "2", "4", "5"]
    assert remarks == {
        "MAYBE_A_TOTAL": {"row": "5", "value": "Total"},
        "ROWS_LEFT_OUT": {"rows": "4, 7-8, 10"},
    }


@pytest.mark.parametrize(
    ("text", "doubt", "value"),
    [
        ("a;b\nx;12\ny;1.234", "AMBIGUOUS_NUMBER", "1.234"),
        ("a;b\nx;03/03/2030\ny;01/02/2030", "AMBIGUOUS_DATE", "01/02/2030"),
        ("a,b\nx,12\ny,about 5\nz,n/a\nw,3", "NOT_NUMBERS", "about 5"),
        ("a,b\nx,$5\ny,€5", "MIXED_UNITS", "$5"),
        ("a,b\nx,12\ny,12,50\nz,3", "TOO_MANY_CELLS", None),
        ("x,1\ny,2\nz,3", "NO_HEADER", None),
    ],
)
def test_a_doubt_is_named(text, doubt, value):
    _, remarks = read(text)
    assert ([*remarks], remarks[doubt].get("value")) == ([doubt], value)


def test_other_cells_settle_a_doubt_and_codes_stay_text():
    columns, remarks = read("zip;day;count;price\n01067;01/02/2030;1.234;0,5\n80331;13/02/2030;2;1")
    assert remarks == {}
    assert columns == {
        "zip": ["01067", "80331"],
        "day": ["2030-02-01", "2030-02-13"],
        "count": ["1234", "2"],
        "price": ["0.5", "1"],
    }


def test_a_workbook_with_sheets_merged_cells_and_two_tables_on_a_sheet():
    book = workbook(
        North=[
            ["Sales"],
            [],
            ["Shop", 2029, None, 2030],
            [None, "H1", "H2", "H1"],
            ["a", 1, 2, 0.1 + 0.2],
            [None, 4, 5, 6],
        ],
        South=[
            ["Item", "Due"],
            *[["x", date(2030, 5, 17)]] * 2,
            [],
            ["Costs"],
            ["Kind", "Sum"],
            ["rent", "=3*4"],
        ],
        Empty=[],
    )
    book["North"].merge_cells("A5:A6")
    document = read_document(saved(book.save), "sales.xlsx")
    assert {found[0].name: columns_of(found) for found in document.tables} == {
        "sales_North": {
            "Shop": ["a", "a"],
            "2029 H1": ["1", "4"],
            "2029 H2": ["2", "5"],
            "2030 H1": ["0.3", "6"],
        },
        "sales_South": {"Item": ["x"] * 2, "Due": ["2030-05-17"] * 2},
        "sales_South_2": {"Kind": ["rent"], "Sum": ["12"]},
    }


@pytest.mark.parametrize(
    ("rows", "remark"),
    [
        ("N,a,10/N,b,20/N,Total,30/S,c,5/S,d,7/S,Total,12", "ROWS_LEFT_OUT"),
        ("N,a,10/N,b,20/,,30/S,c,5/S,d,7/,,12/,,42", "ROWS_LEFT_OUT"),
        ("N,a,10/N,b,20/Nord Ergebnis,,30/S,c,12/Süd Ergebnis,,12/Gesamtergebnis,,42", "ROWS_LEFT_OUT"),
        ("N,1,10/N,2,20/N Total,3,30/S,4,12/S Total,4,12/Grand Total,7,42", "ROWS_LEFT_OUT"),
        ("N,a,30/S,c,12/Payable,,42", "ROWS_LEFT_OUT"),
        ("N,a,10/N,b,20//S,c,pending/S,d,5/S,e,7", "NOT_NUMBERS"),
        ("N,a,10/N,b,20//region,shop,amount/S,d,5/S,e,7", None),
        ('N,"a,10/N,b,20/S,d,5/S,e,7', None),
        ("N,a,7/N,b,14/S,d,21", None),
        ("N,a,50.00 CR/N,b,8.00 DR", None),
    ],
)
def test_nothing_counts_twice_or_goes_missing(rows, remark):
    columns, remarks = read("region,shop,amount\n" + rows.replace("/", "\n"))
    assert (sum(Decimal(each or 0) for each in columns["amount"]), [*remarks]) == (
        42,
        [remark] * bool(remark),
    )


@pytest.mark.parametrize(
    ("text", "tables"),
    [
        ("Income,Sum/Sales,100/Fees,50//Costs,Sum/Rent,30/Food,20", [["Income", "Sum"], ["Costs", "Sum"]]),
        ("Item,Sum,,Item,Sum/a,1,,x,10/b,2,,y,20/Total,3,,z,30", [["Item", "Sum"], ["Item", "Sum"]]),
        ("Item,2029,2030/Rent,2000,2100/Heat,300,350/Food,500,510", [["Item", "2029", "2030"]]),
        ("Account,Acme,Currency,EUR//Date,Text,Sum/2030-01-01,a,1/2030-01-02,b,2", [["Date", "Text", "Sum"]]),
    ],
)
def test_headers(text, tables):
    document = read_document(text.replace("/", "\n").encode(), "a.csv")
    assert [[*columns_of(each)] for each in document.tables] == tables
    assert ("SEVERAL_TABLES" in remarks_of(document)) == (len(tables) > 1)


def test_a_workbooks_currencies_and_durations():
    dollars, euros = '"$"0', '0 "€"'
    rows = [
        [(100, dollars), (1, euros), (timedelta(hours=30), "[h]:mm")],
        [(200, euros), (2, euros), time(7, 30)],
    ]
    document = read_document(saved(workbook(A=[["Paid", "Fee", "Worked"], *rows]).save), "a.xlsx")
    assert [column.unit for column in document.tables[0][0].columns] == ["$ or €", "€", "hours"]
    assert columns_of(document.tables[0])["Worked"] == ["30", "7.5"]
    assert remarks_of(document) == {"MIXED_UNITS": {"column": "Paid", "items": "$, €"}}


def test_a_very_long_sheet_is_shown_in_part_and_counted_whole(monkeypatch):
    monkeypatch.setattr("mercury_bot.attachments.workers.formats.sheets.MOST_ROWS_SHOWN", 3)
    document = read_document(saved(workbook(A=[["n"], [11], [22], [33], [44]]).save), "a.xlsx")
    assert document.text.endswith("| 22 |\n\n[The rows after the first 3 are only in SQL.]")
    assert columns_of(document.tables[0]) == {"n": ["11", "22", "33", "44"]}
