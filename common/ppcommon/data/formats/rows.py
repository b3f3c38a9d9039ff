"""Text files with one object on each line, however their fields are separated."""

import re
from collections.abc import Iterator

from ppcommon.errors import UserError
from ppcommon.text import read_text

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_COLUMN_NAMES = re.compile(r"class|label|\bx|width", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #DIV/0!
_MOST_TITLE_LINES = 5


def is_number(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field))


def fields_of(line: str) -> list[str]:
    """Commas separate fields only where nothing else does; otherwise they are decimal."""
    fields = line.split()
    if "," in line or ";" in line or '"' in line:
        spaced = line.replace('"', " ").replace(";", " ").split()
        fields = [field.rstrip(",") for field in spaced if field.strip(",")]
        if len(fields) < 5:
            quoted = re.findall(r'"([^"]*)"|([^\s,;"]+)', line)
            fields = [inside or bare for inside, bare in quoted if inside or bare]
    return fields


def rows_in(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and fields, but for blank lines, comments, and titles above the rows."""
    titles = 0
    for number, line in enumerate(text.splitlines(), 1):
        fields = fields_of(line)
        if not fields or _COMMENT.match(line):
            continue
        if titles < _MOST_TITLE_LINES and _is_title(fields):
            titles += 1
            continue
        titles = _MOST_TITLE_LINES
        yield number, fields


def _is_title(fields: list[str]) -> bool:
    return not is_number(fields[0]) and sum(map(is_number, fields)) < 4


def read_rows(path: str) -> list[tuple[str, list[str]]]:
    """Each row's place, for messages, and its fields."""
    text = read_text(path)
    rows = [(f"{path}, line {number}", fields) for number, fields in rows_in(text)]
    # Column names alone are a picture with no objects. Other words may be labels of another kind.
    if (
        not rows
        and text.strip(' \t\r\n,;"')[:1] not in ("", "#")
        and not _COLUMN_NAMES.search(text)
    ):
        raise UserError(f"{path}: expected a box on each line, found '{text.strip()[:40]}'.")
    return rows
