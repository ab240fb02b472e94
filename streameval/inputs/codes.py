"""Numbering the distinct values of a column in order of first appearance, and sorting by number."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streameval.inputs.scalars import number

_GOLDEN = 0x9E3779B97F4A7C15
_UNSIGNED = 0xFFFFFFFFFFFFFFFF


def number_words(words: memoryview[int]) -> tuple[NDArray[np.int32], list[int]]:
    """The number of each unsigned 64-bit word, and the first row that has each number."""
    result = np.empty(len(words), np.int32)
    codes = memoryview(result)
    firsts: list[int] = []
    bits = 6 if len(words) < 1024 else 12
    slots = memoryview(np.zeros(2 << bits, np.uint64))  # A word, then its number plus 1.
    for row in range(len(words)):
        word = words[row]
        slot = _slot(slots, bits, word)
        if slots[slot + 1]:
            codes[row] = slots[slot + 1] - 1
            continue
        codes[row] = len(firsts)
        firsts.append(row)
        slots[slot], slots[slot + 1] = word, len(firsts)
        if 3 * len(firsts) > 1 << bits:
            bits += 2
            old, slots = slots, memoryview(np.zeros(2 << bits, np.uint64))
            for at in range(0, len(old), 2):
                if old[at + 1]:
                    slot = _slot(slots, bits, old[at])
                    slots[slot], slots[slot + 1] = old[at], old[at + 1]
    return result, firsts


def _slot(slots: memoryview[int], bits: int, word: int) -> int:
    """Classes are often 0, 1, 2 and so on. Such words keep their order, and never collide."""
    mask = (1 << bits) - 1
    at = (word + (((word >> bits) * _GOLDEN & _UNSIGNED) >> (64 - bits))) & mask
    while slots[2 * at] != word and slots[2 * at + 1]:
        at = (at + ((word * _GOLDEN & _UNSIGNED) >> (64 - bits) | 1)) & mask
    return 2 * at


def number_texts(letters: memoryview[int]) -> tuple[NDArray[np.int32], list[int]] | None:
    """`number_words` for rows of 32-bit letters, or None if two of them hash alike."""
    hashes = memoryview(np.empty(len(letters), np.uint64))
    width = letters.shape[1]  # type: ignore[index]
    for row in range(len(letters)):
        word = 0
        for column in range(width):
            word = (word * 1_114_117 + letters[row, column]) & _UNSIGNED  # A prime past Unicode.
        hashes[row] = word
    result, firsts = number_words(hashes)
    codes = memoryview(result)
    examples = memoryview(np.array(firsts, np.int64))
    differing = 0
    for row in range(len(letters)):
        for column in range(width):
            differing |= letters[row, column] ^ letters[examples[codes[row]], column]
    return None if differing else (result, firsts)


def number_items(items: list[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    """The number of each item, and the distinct items."""
    result = np.empty(len(items), np.int32)
    codes = memoryview(result)
    known: dict[Any, int] = {}
    for row in range(len(codes)):
        codes[row] = _number(known, items[row])
    return result, list(known)


def _number(known: dict[Any, int], item: Any) -> int:
    code = known.get(item)
    if code is None:
        code = known[item] = len(known)
    return code


def number_dicts(
    rows: list[Any], width: int
) -> tuple[NDArray[np.int32], NDArray[np.float64], list[Any]]:
    """Dicts of at most `width` items as two tables, and their distinct keys.

    One table has the keys' numbers, with -1 after a dict's end. The other has the values, with NaN
    for any that is not a common type of number.
    """
    tables = np.full((len(rows), width), -1, np.int32), np.zeros((len(rows), width))
    codes = memoryview(tables[0])
    values: memoryview[float] = memoryview(tables[1])
    known: dict[Any, int] = {}
    for row in range(len(codes)):
        items = rows[row]
        column = 0
        for key, value in items.items():
            if column < width:
                codes[row, column] = _number(known, key)
                values[row, column] = number(value)
                column += 1
    return tables[0], tables[1], list(known)


def sort_by_code(codes: memoryview[int], count: int) -> tuple[NDArray[np.int64], list[int]]:
    """The rows in a stable sort by code, and where each code's rows end."""
    result, ends = np.empty(len(codes), np.int64), np.zeros(count + 1, np.int64)
    order, places = memoryview(result), memoryview(ends)
    for row in range(len(codes)):
        places[codes[row] + 1] += 1
    for code in range(count):
        places[code + 1] += places[code]
    for row in range(len(codes)):
        order[places[codes[row]]] = row
        places[codes[row]] += 1
    return result, ends[:count].tolist()


def used_codes(codes: memoryview[int], count: int) -> list[int]:
    """Those of the codes under `count` that occur, in order of first appearance."""
    seen, found = memoryview(bytearray(count)), []
    for row in range(len(codes)):
        if codes[row] >= 0 and not seen[codes[row]]:
            seen[codes[row]] = 1
            found.append(codes[row])
            if len(found) == count:
                break
    return found
