"""Writes the spreadsheet that the README's reader has."""

import openpyxl

book = openpyxl.Workbook()
for row in [("perm", "k (mD)"), *((50 * n, n) for n in range(1, 9))]:
    book.active.append(row)
book.save("cases.xlsx")
