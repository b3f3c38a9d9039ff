"""CSV files as spreadsheets save them: any separator, and perhaps a title above the columns."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ppcommon.errors import UserError
from ppcommon.text import read_text

Wanted = Callable[[list[str]], bool]  # whether these are the columns of the table looked for

_MOST_TITLE_LINES = 20
csv.field_size_limit(max(csv.field_size_limit(), 2**26))  # a cell may hold a picture's polygons


class Header(NamedTuple):
    line: int
    separator: str
    columns: list[str]  # in lower case, without spaces or punctuation


def find_header(text: str, wanted: Wanted) -> Header | None:
    lines = io.StringIO(text[: 2**16], newline="")
    for number, line in zip(range(1, _MOST_TITLE_LINES + 1), lines, strict=False):
        for separator in ",;\t|":
            if separator in line:
                columns = [re.sub(r"[\W_]", "", cell.lower()) for cell in line.split(separator)]
                if wanted(columns):
                    return Header(number, separator, columns)
    return None


def read_table(path: str, wanted: Wanted) -> tuple[Header, Iterator[tuple[str, list[str]]]]:
    """The header, and each row's place and cells. Every row has a cell for each column."""
    text = read_text(path)
    header = find_header(text, wanted)
    if header is None:
        raise UserError(f"{path}: the columns' names were not found.")
    return header, _rows(path, text, header)


def _rows(path: str, text: str, header: Header) -> Iterator[tuple[str, list[str]]]:
    lines, width = io.StringIO(text, newline=""), len(header.columns)
    titles = [next(lines) for _ in range(header.line)]
    names = [cell.strip(' "\r\n') for cell in titles[-1].split(header.separator)]
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    try:
        for row in reader:
            cells, where = (
                [cell.strip() for cell in row],
                f"{path}, line {header.line + reader.line_num}",
            )
            is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[1:])
            if not any(cells) or cells == names or is_comment:  # joined files repeat the header
                continue
            if any(cells[width:]):
                raise UserError(f"{where}: {len(cells)} cells, but there are {width} columns.")
            yield where, cells + [""] * (width - len(cells))
    except csv.Error as error:
        raise UserError(f"{path}, line {header.line + reader.line_num}: {error}.") from None
