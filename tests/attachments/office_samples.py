"""Small Office files, written from the format's own XML, with the parts that readers tend to lose."""

import io
import zipfile

from tests.attachments.samples import archive, picture, saved

OOXML = "http://schemas.openxmlformats.org"
RELATIONS = f"{OOXML}/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:w="{OOXML}/wordprocessingml/2006/main" xmlns:r="{RELATIONS}" '
    f'xmlns:m="{OOXML}/officeDocument/2006/math" xmlns:mc="{OOXML}/markup-compatibility/2006" '
    f'xmlns:wp="{OOXML}/drawingml/2006/wordprocessingDrawing" xmlns:a="{OOXML}/drawingml/2006/main" '
    f'xmlns:pic="{OOXML}/drawingml/2006/picture" xmlns:v="urn:schemas-microsoft-com:vml" '
    'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape" '
    'xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml"'
)


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*content, style=""):
    runs = "".join(each if each.startswith("<") else run(each) for each in content)
    return f"<w:p><w:pPr>{style}</w:pPr>{runs}</w:p>"


def clause(text, level, style=""):
    return paragraph(text, style=f'{style}<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="1"/></w:numPr>')


def cell(text, style=""):
    return f"<w:tc><w:tcPr>{style}</w:tcPr>{paragraph(text)}</w:tc>"


def word_table(*rows):
    body = "".join(f"<w:tr>{row}</w:tr>" for row in rows)
    return f"<w:tbl><w:tblGrid>{'<w:gridCol/>' * 3}</w:tblGrid>{body}</w:tbl>"


def _level(number, kind, text):
    return (
        f'<w:lvl w:ilvl="{number}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
    )


HEADING = '<w:pStyle w:val="Heading1"/>'
_BOX = f"<w:txbxContent>{paragraph('In a box')}</w:txbxContent>"
WORD_PARTS = {
    "header": ("hdr", paragraph("Confidential draft")),
    "footer": ("ftr", paragraph("Harbour Books Ltd")),
    "comments": ("comments", f'<w:comment w:id="0" w:author="Kim">{paragraph("Too low?")}</w:comment>'),
    "footnotes": ("footnotes", f'<w:footnote w:id="2">{paragraph("Before tax.")}</w:footnote>'),
    "endnotes": ("endnotes", f'<w:endnote w:id="2">{paragraph("See the annex.")}</w:endnote>'),
    "styles": (
        "styles",
        '<w:style w:type="paragraph" w:styleId="Heading1"><w:name w:val="heading 1"/>'
        '<w:pPr><w:outlineLvl w:val="0"/></w:pPr></w:style>',
    ),
    "numbering": (
        "numbering",
        f'<w:abstractNum w:abstractNumId="0">{_level(0, "decimal", "%1.")}{_level(1, "decimal", "%1.%2")}'
        f"{_level(2, 'lowerLetter', '(%3)')}</w:abstractNum>"
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>',
    ),
}
CONTRACT = (
    paragraph("Lease", style=HEADING),
    f"<w:sdt><w:sdtContent>{paragraph('Tenant: Zoë Adler')}</w:sdtContent></w:sdt>",
    paragraph("Start: ", f"<w:sdt><w:sdtContent>{run('1 May')}</w:sdtContent></w:sdt>"),
    paragraph("Volume 10", run("3", '<w:vertAlign w:val="superscript"/>'), " litres of H"),
    paragraph("Gas CO", run("2", '<w:vertAlign w:val="subscript"/>')),
    paragraph(
        '<w:commentRangeStart w:id="0"/>',
        "Rent 750",
        '<w:r><w:footnoteReference w:id="2"/></w:r><w:commentRangeEnd w:id="0"/>',
        '<w:r><w:commentReference w:id="0"/></w:r>',
        " a month",
        '<w:r><w:endnoteReference w:id="2"/></w:r>',
    ),
    paragraph(
        "Share ",
        "<m:oMath><m:f><m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:r><m:t>b</m:t></m:r></m:den></m:f></m:oMath>",
    ),
    clause("Term", 0, HEADING),
    clause("It lasts a year.", 1),
    paragraph("A remark in between."),
    clause("It renews.", 1),
    clause("unless ended", 2),
    clause("Deposit", 0),
    clause("Three months.", 1),
    word_table(
        cell("Item") + cell("Debit") + cell("Credit"),
        cell("Carried over", '<w:gridSpan w:val="2"/>') + cell("40"),
        cell("Heat", '<w:vMerge w:val="restart"/>') + cell("12") + cell(""),
        cell("", "<w:vMerge/>") + cell("") + cell("5"),
    ),
    paragraph(
        "Notice is ",
        '<w:del w:author="Kim"><w:r><w:delText>30</w:delText></w:r></w:del>',
        f'<w:ins w:author="Kim">{run("60")}</w:ins>',
        " days",
        run(" unseen", "<w:vanish/>"),
    ),
    paragraph("Fee ", run("90", "<w:strike/>"), " 80"),
    paragraph(f'<w:hyperlink r:id="link">{run("House rules")}</w:hyperlink>'),
    paragraph(
        "Pets: ",
        '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>'
        "</w:fldChar></w:r><w:r><w:instrText> FORMCHECKBOX </w:instrText></w:r>"
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>',
    ),
    paragraph(
        '<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wp:anchor><a:graphic>'
        '<a:graphicData uri="http://schemas.microsoft.com/office/word/2010/wordprocessingShape">'
        f"<wps:wsp><wps:txbx>{_BOX}</wps:txbx></wps:wsp></a:graphicData></a:graphic></wp:anchor></w:drawing>"
        f"</mc:Choice><mc:Fallback><w:pict><v:shape><v:textbox>{_BOX}</v:textbox></v:shape></w:pict>"
        "</mc:Fallback></mc:AlternateContent></w:r>"
    ),
    paragraph(
        '<w:r><w:drawing><wp:inline><wp:extent cx="900000" cy="900000"/>'
        '<wp:docPr id="1" name="p" descr="Floor plan"/><a:graphic>'
        f'<a:graphicData uri="{OOXML}/drawingml/2006/picture"><pic:pic><pic:blipFill>'
        '<a:blip r:embed="image"/>'
        "</pic:blipFill></pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"
    ),
)


def _relationships(*listed):
    entries = (f'<Relationship Id="{id_}" Type="{RELATIONS}/{kind}" {to}/>' for id_, kind, to in listed)
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{"".join(entries)}</Relationships>'


def word(*blocks, parts=WORD_PARTS):
    section = "".join(
        f'<w:{name}Reference w:type="default" r:id="{name}"/>'
        for name in ("header", "footer")
        if name in parts
    )
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml"
    overrides = "".join(
        f'<Override PartName="/word/{name}.xml" '
        f'ContentType="{kind}.{name}{".main" * (name == "document")}+xml"/>'
        for name in ("document", *parts)
    )
    return archive(
        {
            "[Content_Types].xml": f'<Types xmlns="{OOXML}/package/2006/content-types">'
            '<Default Extension="png" ContentType="image/png"/><Default Extension="rels" '
            f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{overrides}</Types>',
            "_rels/.rels": _relationships(("main", "officeDocument", 'Target="word/document.xml"')),
            "word/_rels/document.xml.rels": _relationships(
                ("link", "hyperlink", 'Target="https://example.com/rules" TargetMode="External"'),
                ("image", "image", 'Target="media/plan.png"'),
                *((name, name, f'Target="{name}.xml"') for name in parts),
            ),
            "word/media/plan.png": picture(kind="PNG"),
            "word/document.xml": f"<w:document {NAMESPACES}><w:body>{''.join(blocks)}"
            f"<w:sectPr>{section}</w:sectPr></w:body></w:document>",
            **{
                f"word/{name}.xml": f"<w:{tag} {NAMESPACES}>{xml}</w:{tag}>"
                for name, (tag, xml) in parts.items()
            },
        }
    )


def strict(content):
    """The same file as Office saves it in "Strict Open XML"."""
    with zipfile.ZipFile(io.BytesIO(content)) as zipped:
        members = {name: zipped.read(name) for name in zipped.namelist()}
    for family in ("wordprocessingml", "spreadsheetml", "presentationml", "drawingml", "officeDocument"):
        old, new = f"{OOXML}/{family}/2006/".encode(), f"http://purl.oclc.org/ooxml/{family}/".encode()
        members = {name: each.replace(old, new) for name, each in members.items()}
    return archive(members)


def workbook(**sheets):
    """A cell is a value, or a pair of a value and its number format."""
    import openpyxl

    (book := openpyxl.Workbook()).remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row, 1):
                value, shown_as = value if isinstance(value, tuple) else (value, None)
                made = sheet.cell(number, column, value)
                made.number_format = shown_as or made.number_format
    return book


def budget():
    from datetime import date

    from openpyxl.comments import Comment

    book = workbook(
        Budget=[
            ["Budget 2030"],
            [],
            ["Item", "Share", "Cost", "Due", "Code"],
            ["Rent", (0.125, "0.0%"), (1200.5, '#,##0.00 "€"'), date(2030, 5, 17), (42, "00000")],
            ["Heat", (0.5, "0%"), (-80, "[$$-409]#,##0.00;([$$-409]#,##0.00)"), None, True],
            ["Total", None, ("=SUM(C4:C5)", "0.00")],
        ],
        Old=[["Kept out of sight", 1]],
    )
    sheet = book["Budget"]
    sheet.merge_cells("A1:E1")
    sheet["C4"].comment, sheet["A4"].hyperlink = Comment("Rises in June", "Kim"), "https://example.com/lease"
    book["Old"].sheet_state = "hidden"
    return saved(book.save)


def deck():
    import pptx
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    slides, place = (made := pptx.Presentation()).slides, (0, 0, 3_000_000, 2_000_000)
    first = slides.add_slide(made.slide_layouts[1])
    first.shapes.title.text, first.placeholders[1].text = "Goals", "Grow\nHire"
    first.notes_slide.notes_text_frame.text = "Speak up"
    slides.add_slide(made.slide_layouts[6])
    third = slides.add_slide(made.slide_layouts[6]).shapes
    table = third.add_table(2, 3, *place).table
    for at, text in enumerate(("Item", "Debit", "Credit", "Carried over", "", "40")):
        table.cell(*divmod(at, 3)).text = text
    table.cell(1, 0).merge(table.cell(1, 1))
    (data := CategoryChartData()).categories = ["North", "South"]
    data.add_series("Sales", (19, 21))
    third.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, *place, data)
    third.add_group_shape().shapes.add_textbox(*place).text = "In a group"
    third.add_picture(io.BytesIO(picture()), *place)
    return saved(made.save)
