"""Tables as people save them give the right sum, or a remark that names the doubt."""

from datetime import date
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
        South=[["Item", "Due"], ["x", date(2030, 5, 17)], [], ["Costs"], ["Kind", "Sum"], ["rent", "=3*4"]],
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
        "sales_South": {"Item": ["x"], "Due": ["2030-05-17"]},
        "sales_South_2": {"Kind": ["rent"], "Sum": ["12"]},
    }
