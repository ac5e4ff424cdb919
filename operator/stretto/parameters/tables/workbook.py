"""The sheets of an xlsx file.

openpyxl's own reader either holds the whole workbook in memory, or cannot tell a hidden row from
another, nor a formula with no value from an empty cell. So only its knowledge of formats is used.
"""

import posixpath
from collections.abc import Iterator
from itertools import islice
from typing import Final

from stretto.parameters import names
from stretto.parameters.table import TableError
from stretto.parameters.tables import counting, formats
from stretto.parameters.tables.archive import Archive, Element
from stretto.parameters.tables.sheet import TRUE, Context, Sheet, is_text, unescaped
from stretto.parameters.tables.source import SAVE_AS, Source

_MOST_ELEMENTS: Final = 500_000
"""In a part that describes the workbook. Excel itself stops at 65,490 styles."""
_LONGEST_FORMAT: Final = 255
_SMALL: Final = 2**16
"""A larger sheet is taken to be filled, without a look."""


class Workbook:
    def __init__(self, content: bytes, name: str) -> None:
        self._archive = Archive(content, name)
        self._name = name
        if "content.xml" in self._archive:
            raise TableError(f"{name} is an OpenDocument file, such as .ods. {SAVE_AS}")
        if "xl/workbook.bin" in self._archive:
            raise TableError(f"{name} is in the binary .xlsb format. {SAVE_AS}")
        main = dict(self._links("").values()).get("officeDocument", "")
        links = self._links(main)
        self._parts = dict(links.values())
        self._sheets: dict[str, str] = {}
        self._visible: list[str] = []
        self._from_1904 = self._uncalculated = False
        for tag, attributes, *_ in self._description(main):
            if tag == "workbookPr" and "date1904" in attributes:
                self._from_1904 = attributes["date1904"] in TRUE
            elif tag == "calcPr":
                self._uncalculated = attributes.get("fullCalcOnLoad") in TRUE
            elif tag == "sheet":
                link = next((value for key, value in attributes.items() if key[-3:] == ":id"), "")
                role, path = links.get(link, ("", ""))
                if role == "worksheet":
                    self._sheets[title := attributes.get("name", "")] = path
                    if attributes.get("state", "visible") == "visible":
                        self._visible.append(title)
        if not self._visible:
            raise self._archive.damaged()

    def candidates(self) -> list[str]:
        """The sheets that are neither hidden nor empty, or else the first."""
        return [each for each in self._visible if self._is_filled(each)] or self._visible[:1]

    def source(self, sheet: str) -> Source:
        if sheet not in self._sheets:
            hint = names.hint(sheet, self._sheets)
            raise TableError(f'{self._name} has no sheet "{sheet}". {hint}')
        name = f'{self._name}, sheet "{sheet}"' if len(self._sheets) > 1 else self._name
        context = Context(self._strings(), self._formats(), self._from_1904, self._uncalculated)
        path = self._sheets[sheet]
        source = Sheet(name, context, self._archive.elements(path)).source
        if self._archive.size(path) > _SMALL and all(context.strings):
            source.least_rows = counting.in_sheet(self._archive.chunks(path))
        return source

    def _is_filled(self, sheet: str) -> bool:
        path = self._sheets[sheet]
        return self._archive.size(path) > _SMALL or any(
            each.tag in ("v", "t", "f") for each in self._archive.elements(path)
        )

    def _description(self, path: str) -> Iterator[Element]:
        elements = self._archive.elements(path)
        yield from islice(elements, _MOST_ELEMENTS)
        if next(elements, None):
            raise TableError(f"{self._name} has too many styles or names. Save the sheet as CSV.")

    def _links(self, path: str) -> dict[str, tuple[str, str]]:
        """The role and the path of each part that this one refers to."""
        folder, file = posixpath.split(path)
        return {
            each.attributes.get("Id", ""): (
                posixpath.basename(each.attributes.get("Type", "")),
                posixpath.normpath(posixpath.join("/", folder, each.attributes["Target"]))[1:],
            )
            for each in self._description(posixpath.join(folder, "_rels", f"{file}.rels"))
            if "Target" in each.attributes
        }

    def _strings(self) -> list[str]:
        strings: list[str] = []
        pieces: list[str] = []
        path = self._parts.get("sharedStrings")
        for element in self._archive.elements(path) if path and path in self._archive else ():
            if is_text(element):
                pieces.append(element.text)
            elif element.tag == "si":
                strings.append(unescaped("".join(pieces)))
                pieces.clear()
        return strings

    def _formats(self) -> dict[str, str]:
        """Each style's number format."""
        custom: dict[str, str] = {}
        used: list[str] = []
        path = self._parts.get("styles")
        for tag, attributes, _, parent, _ in self._description(path) if path else ():
            if (tag, parent) == ("numFmt", "numFmts"):
                code = attributes.get("formatCode", "")
                custom[attributes.get("numFmtId", "")] = code[:_LONGEST_FORMAT]
            elif (tag, parent) == ("xf", "cellXfs"):
                used.append(attributes.get("numFmtId", ""))
        return {str(n): custom.get(each) or formats.builtin(each) for n, each in enumerate(used)}
