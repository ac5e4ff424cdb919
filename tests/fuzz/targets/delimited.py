"""Any bytes as CSV or TSV, in any encoding. The first byte chooses the decimal mark."""

from tests.fuzz.tables import MARKS, check_table, delimited

WORDS = [*',;\t"#|', "\r\n", "\n\n", "sep=", "```", "1.234,5", "1,234", "#N/A", "\ufeff", "\xa0"]
ROWS = [["case", "k (mD)", "poro"], ["Brønn", "1.234,5", "0,25"], ['"a"; b', "50", "0,125"]]


def seeds():
    texts = [delimited(ROWS, each) for each in ",;\t"] + [delimited([["k"], ["1"]], ",")]
    texts += [f"# A title\n\n{texts[0]}", f"sep=|\n{delimited(ROWS, '|')}"]
    encodings = ("utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32")
    return [b"\0" + text.encode() for text in texts] + [
        b"\2" + texts[1].encode(each) for each in encodings
    ]


def check(data):
    if data:
        check_table(data[1:], decimal=MARKS[data[0] % 3])
