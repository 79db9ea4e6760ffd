"""Read a CSV file as people save them: any usual separator, decimal commas, empty rows, a title above the header."""

import csv
import itertools
import re
import statistics
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .rows import BLOCK_VALUES, Rows, file_place, gather, summary

HEAD_LINES = 200  # The separator, the decimal mark and the header are judged from this many lines.
SEPARATORS = "\t;|, "  # The comma and the space come last, since they also occur within cells.
LABEL_NAMES = ("label", "class", "target")
MISSING = ("", "nan", "n/a", "#n/a", "?")
MISSING_NUMBER = (*MISSING, "na", "null", "none", "-")  # Among words, these can be classes.
SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

Line = tuple[int, list[str]]  # A row's number in the file, and its cells.


@dataclass
class Layout:
    """What the user says about a table. A column is given by its name or by its number, from 1 or back from -1."""

    label: str | None = None
    ignore: Sequence[str] = ()
    header: bool | None = None
    encoding: str = "utf-8-sig"
    # From a trained model: the names of its input columns, in its order, and the label's column in its data.
    inputs: Sequence[str] | None = None
    usual_label: str | None = None


def _lines(text: Iterable[str], separator: str, source: str, strict: bool = False) -> Iterator[Line]:
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)
    end = 0  # Of the row before.
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield reader.line_num, cells
            end = reader.line_num
    except csv.Error as error:
        raise InputError(f"{file_place(source, end + 1)}: {error}. Is a quotation mark left open?") from error


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that spreadsheets pad rows with."""
    return cells[: max(position for position, cell in enumerate(cells, 1) if cell.strip())]


def _separator(head: list[str], source: str) -> str:
    for separator in SEPARATORS:
        splits = [len(cells) > 1 for _, cells in _lines(head, separator, source)]
        # Titles are not split, so let the later lines decide.
        if splits and np.mean(splits[len(splits) // 2 :]) > 0.5:
            return separator
    return ","


def _with_decimal_comma(cell: str) -> float:
    # A point beside decimal commas groups thousands or is a slip: either way it must not pass for a decimal point.
    return float(cell.replace(".", "?").replace(",", "."))


def _number_parser(head: list[Line]) -> Callable[[str], float]:
    """Commas are decimal marks once a cell such as 0,5 or 1,25 shows it; 1,234 alone could be thousands."""
    cells = (cell.strip() for _, row in head for cell in row if "," in cell)
    shown = any(COMMA_NUMBER.fullmatch(cell) and not THOUSANDS.fullmatch(cell) for cell in cells)
    return _with_decimal_comma if shown else float


def _parses(parse: Callable[[str], float], cell: str) -> bool:
    try:
        parse(cell)
    except ValueError:
        return False
    return True


def _looks_numeric(cell: str) -> bool:
    return _parses(float, cell.replace(",", ""))


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def _usual_width(rows: Iterable[list[str]]) -> int:
    return statistics.mode([len(cells) for cells in rows] or [0])


def _steps_evenly(cells: list[str]) -> bool:
    """As the names of columns do when they are positions, years or wavelengths."""
    numbers = [float(cell) for cell in cells if _parses(float, cell)]
    steps = {round(later - earlier, 9) for earlier, later in itertools.pairwise(numbers)}
    return len(steps) == 1 and min(steps) > 0 and (len(numbers) > 3 or numbers in ([0, 1, 2], [1, 2, 3]))


def _comes_again(word: str, column: int, below: list[Line]) -> bool:
    return any(cells[column : column + 1] == [word] for _, cells in below)


def _may_be_header(cells: list[str], below: list[Line]) -> bool:
    """For a first row that has numbers. A word over a column of a few classes, but not one of them, is its name."""
    if _steps_evenly(cells) and not any(_steps_evenly(rest) for _, rest in below[:3]):
        return True
    for column, word in enumerate(cells):
        under = [rest[column] for _, rest in below if column < len(rest)]
        is_few_classes = len(under) >= 5 * len(set(under)) > 0
        if is_few_classes and word and not _looks_numeric(word) and word not in under:
            return True
    return False


def _lacks_values(cells: list[str], below: list[Line]) -> bool:
    """A row of data whose numbers are all missing must not pass for names or units."""
    return any(
        cell.strip() and (_key(cell) in MISSING or cell.strip() == "NA" or _comes_again(cell, column, below))
        for column, cell in enumerate(cells)
    )


def _find_header(head: list[Line], layout: Layout, source: str) -> tuple[list[str] | None, int]:
    """The columns' names, if the file has any, and the position in `head` of the first row of data."""
    width = _usual_width(cells for _, cells in head if any(map(_looks_numeric, cells)))
    known_names = {
        _key(name) for name in (*LABEL_NAMES, layout.label or layout.usual_label or "label") if not _looks_numeric(name)
    }
    names = None
    for position, (row, cells) in enumerate(head):
        has_numbers = any(map(_looks_numeric, cells))
        below = head[position + 1 :]
        if names is not None and (has_numbers or _lacks_values(cells, below)):
            return names, position
        if len(cells) < width and not any(map(_looks_numeric, cells[:2] if len(cells) > 2 else cells[:1])):
            continue  # A title or a note.
        if layout.header is False:
            return None, position
        if layout.header:
            return cells, position + 1
        # A class may be called 'target' too, but then it comes again further down.
        is_named = bool(known_names & set(map(_key, cells)) - {_key(cell) for _, rest in below for cell in rest})
        if has_numbers and not is_named:
            if _may_be_header(cells, below):
                raise InputError(
                    f"{file_place(source, row)} has numbers, but is unlike the rows below, so it may be a header or "
                    "data. Say which with --header or --no-header."
                )
            return None, position
        if names is None or sum(map(bool, cells)) > sum(map(bool, names)):  # Else a row of units under the names.
            names = cells
    return names, len(head)


def _column(wanted: str, names: list[str] | None, width: int, source: str) -> int:
    """The position of a column that is given by name or by number."""
    matches = [position for position, name in enumerate(names or ()) if name.strip() == wanted]
    matches = matches or [position for position, name in enumerate(names or ()) if _key(name) == _key(wanted)]
    if len(matches) > 1:
        raise InputError(f"{source} has {len(matches)} columns called {wanted!r}. Give each its own name.")
    if matches:
        return matches[0]
    if re.fullmatch(r"-?\d+", wanted) and 0 < abs(number := int(wanted)) <= width:
        return number - 1 if number > 0 else width + number
    choice = f"its columns are {summary(names)}" if names else f"it has no header; give a number from 1 to {width}"
    raise InputError(f"{source} has no column {wanted!r}: {choice}.")


def _choose_columns(names: list[str] | None, width: int, layout: Layout, source: str) -> tuple[list[int], int | None]:
    """The positions of the inputs and of the label."""
    left_out = {_column(wanted, names, width, source) for wanted in layout.ignore}
    if names and names[0].strip() in ("", "Unnamed: 0"):
        left_out.add(0)  # The row numbers that pandas and R write.
    label: int | None
    if wanted := layout.label or layout.usual_label:
        label = _column(wanted, names, width, source)
    else:
        candidates = [n for n, name in enumerate(names or ()) if _key(name) in LABEL_NAMES and n not in left_out]
        if len(candidates) > 1:
            raise InputError(f"{source} has several columns that could be the label. Choose with --label-column.")
        label = candidates[0] if candidates else None
    inputs = [position for position in range(width) if position != label and position not in left_out]
    if names and layout.inputs and [names[position].strip() for position in inputs] != list(layout.inputs):
        inputs = [_column(name, names, 0, source) for name in layout.inputs]
        if label in inputs:
            raise InputError(f"{source}: the column {names[label]!r} is one of the model's inputs, not its label.")
    return inputs, label


def _compact(values: array, width: int) -> np.ndarray:
    """Bytes where the values allow, so that a table of pixels takes less memory than its file."""
    block = np.array(values).reshape(-1, width)
    fits = ((block >= 0) & (block <= 255) & (block == np.floor(block))).all()
    return block.astype(np.uint8) if fits else block


def _bad_cell(cell: str, place: str, is_first_row: bool) -> InputError:
    if _key(cell) in MISSING_NUMBER:
        return InputError(f"{place} has no value, only {cell!r}. Fill in or remove missing values.")
    if _looks_numeric(cell):
        advice = "Write numbers without thousands separators, and all with a decimal point."
        return InputError(f"{place}: the commas and points in {cell!r} can be read in more than one way. {advice}")
    advice = "Correct it or, if its column is no input, name that with --label-column or --ignore."
    if is_first_row:
        advice += " If this row is the header, say --header."
    return InputError(f"{place}: {cell!r} is not a number. {advice}")


def _labels(words: list[str], parse: Callable[[str], float], place: Callable[[int], str]) -> np.ndarray:
    """Whole numbers if all the labels are numbers, and otherwise the words themselves."""
    distinct = dict.fromkeys(words)
    are_numbers = all(_parses(parse, word) or _key(word) in MISSING_NUMBER for word in distinct)
    are_numbers = are_numbers and any(_parses(parse, word) for word in distinct)
    spellings: dict[str, str] = {}
    for word in distinct:
        if _key(word) in (MISSING_NUMBER if are_numbers else MISSING):
            raise InputError(f"{place(words.index(word))}: the label is missing.")
        if "\n" in word:
            raise InputError(f"{place(words.index(word))}: the label has several lines. Is a quotation mark left open?")
        if _key(word) in SUMMARIES and words.index(word) == len(words) - 1:
            raise InputError(f"{place(len(words) - 1)}: the last row, {word!r}, sums up the others. Remove it.")
        # Single letters are let be, since 'a' and 'A' are different classes of handwriting.
        if not are_numbers and len(word) > 1 and (first := spellings.setdefault(_key(word).rstrip("."), word)) != word:
            raise InputError(
                f"{place(words.index(word))}: the label {word!r} is nearly the earlier {first!r}. "
                "Spell them alike if they are one class, or name them apart."
            )
        if are_numbers and not (parse(word).is_integer() and abs(parse(word)) < 2**53):
            raise InputError(f"{place(words.index(word))}: {word} is not a class. Labels are whole numbers or words.")
    return np.array([int(parse(word)) for word in words] if are_numbers else words)


def read_table(text: Iterable[str], source: str, layout: Layout, labels: bool = True) -> Rows:
    try:
        return _read_table(iter(text), source, layout, labels)
    except UnicodeError as error:
        advice = "Save it as 'CSV UTF-8', or give its --encoding, such as cp1252 or utf-16."
        raise InputError(f"{source} is not {layout.encoding.removesuffix('-sig')} text. {advice}") from error


def _read_table(text: Iterator[str], source: str, layout: Layout, labels: bool) -> Rows:
    head_text = list(itertools.islice(text, HEAD_LINES))
    lines = _lines(itertools.chain(head_text, text), _separator(head_text, source), source, strict=True)
    head = list(itertools.islice(lines, HEAD_LINES))
    trimmed = [(row, _trimmed(cells)) for row, cells in head]
    names, start = _find_header(trimmed, layout, source)
    if start == len(head):
        raise InputError(f"{source} has no rows of numbers.")
    if names and names[0] == "#" and len(names) > len(head[start][1]):  # As numpy.savetxt marks a header.
        names = names[1:]
    parse = _number_parser(head[start:])
    width = len(names) if names else _usual_width(cells for _, cells in trimmed[start:])
    inputs, label = _choose_columns(names, width, layout, source)
    if not inputs:
        raise InputError(f"{source} has no columns left for inputs.")

    def place(row: int, column: int) -> str:
        return file_place(source, row, column + 1, names[column].strip() if names else "")

    parts, values, words, file_rows = [], array("d"), [], array("q")
    for row, cells in itertools.chain(head[start:], lines):
        if len(cells) < width or any(map(str.strip, cells[width:])):
            where = file_place(source, row, min(len(cells), width) + 1)
            raise InputError(f"{where}: the row has {len(cells)} values, but the table has {width} columns.")
        try:
            values.extend([parse(cells[column]) for column in inputs])
        except ValueError:
            column = next(column for column in inputs if not _parses(parse, cells[column]))
            raise _bad_cell(cells[column], place(row, column), not file_rows and not names) from None
        if labels and label is not None:
            words.append(cells[label].strip())
        file_rows.append(row)
        if len(values) >= BLOCK_VALUES:
            parts.append(_compact(values, len(inputs)))
            values = array("d")
    parts.append(_compact(values, len(inputs)))
    dtype = np.result_type(*{part.dtype for part in parts})
    x = gather(len(file_rows), (parts.pop(0).astype(dtype) for _ in range(len(parts))))
    y = _labels(words, parse, lambda n: place(file_rows[n], label)) if labels and label is not None else None
    column_names = [names[column].strip() for column in inputs] if names else None
    label_name = names[label].strip() if names and label is not None else None
    file_columns = [column + 1 for column in inputs]
    return Rows(
        x, y, source, column_names=column_names, label_name=label_name, file_rows=file_rows, file_columns=file_columns
    )
