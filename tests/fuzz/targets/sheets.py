"""The XML inside a sound xlsx archive. The first byte chooses the part that the rest replaces."""

from tests.fuzz.tables import check_table, parts, workbook, zipped

WORDS = [
    *(f' t="{kind}"' for kind in ("s", "b", "d", "e", "str", "inlineStr")),
    *("<f/>", "<v>9</v>", "<c/>", "<row/>", ' hidden="1"', ' date1904="1"', ' state="hidden"'),
    *(
        "_x0000_",
        "_xD800_",
        "&#10;",
        "nan",
        "inf",
        "1e308",
        "9999999",
        "-",
        " ",
        "[h]:mm",
        "XFD",
        "../",
    ),
]
PARTS = parts(workbook())
# openpyxl writes text into the cells, and spreadsheets into a part of its own.
LINKS = "xl/_rels/workbook.xml.rels"
LINK = b'<Relationship Id="s" Type="a/sharedStrings" Target="strings.xml"/></Relationships>'
PARTS[LINKS] = PARTS[LINKS].replace(b"</Relationships>", LINK)
PARTS["xl/strings.xml"] = b"<sst><si><t>a</t></si><si><r><t>b_x0020_c</t></r></si></sst>"
NAMES = sorted(PARTS)
CELLS = '<row><c t="s"><v>0</v></c></row><row><c {}><v>{}</v></c></row>'


def seeds():
    whole = [bytes([index]) + PARTS[name] for index, name in enumerate(NAMES)]
    # Most changes to a long document only break its XML.
    sheet = bytes([NAMES.index("xl/worksheets/sheet1.xml")])
    kinds = [('s="1"', 47000), ('s="2"', 1.5), ('t="s"', 1), ('t="d"', "2030-02-01T00:00:00Z")]
    return whole + [sheet + f"<sheetData>{CELLS.format(*k)}</sheetData>".encode() for k in kinds]


def check(data):
    if data:
        content = zipped(PARTS | {NAMES[data[0] % len(NAMES)]: data[1:]})
        check_table(content, sheet="Sheet" if data[0] < 128 else None)
