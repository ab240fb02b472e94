"""Numbering the distinct values of a column in order of first appearance, and sorting by number."""

from typing import Any

import numpy as np

from streameval.accumulators.kernel import inputs

_GOLDEN = 0x9E3779B97F4A7C15
_WORD = 0xFFFFFFFFFFFFFFFF


def number_words(words: Any) -> tuple[Any, list[int]]:
    """The number of each unsigned 64-bit word, and the first row that has each number."""
    result = np.empty(len(words), np.int64)
    codes: Any = result.data
    firsts: list[int] = []
    bits = 6 if len(words) < 1024 else 12
    slots: Any = np.zeros(2 << bits, np.uint64).data  # A word, then its number plus 1.
    for row in range(len(words)):
        slot = _slot(slots, bits, words[row])
        if slots[slot + 1]:
            codes[row] = slots[slot + 1] - 1
            continue
        codes[row] = len(firsts)
        firsts.append(row)
        slots[slot] = words[row]
        slots[slot + 1] = len(firsts)
        if 3 * len(firsts) > 1 << bits:
            bits += 2
            slots = np.zeros(2 << bits, np.uint64).data
            for first in firsts:
                slot = _slot(slots, bits, words[first])
                slots[slot] = words[first]
                slots[slot + 1] = codes[first] + 1
    return result, firsts


def has_every_code(words: Any, count: int) -> bool:
    """Whether each number under `count` is among the words, all of which are under it."""
    seen: Any = bytearray(count)
    for row in range(len(words)):
        if not seen[words[row]]:
            seen[words[row]] = 1
            count -= 1
            if count == 0:
                return True
    return False


def _slot(slots: Any, bits: int, word: int) -> int:
    slot = 2 * ((((word ^ (word >> 32)) * _GOLDEN) & _WORD) >> (64 - bits))
    while slots[slot] != word and slots[slot + 1]:
        slot = (slot + 2) & ((2 << bits) - 1)
    return slot


def number_texts(letters: Any) -> tuple[Any, list[int]] | None:
    """`number_words` for rows of 32-bit letters, or None if two of them hash alike."""
    hashes: Any = np.empty(len(letters), np.uint64).data
    for row in range(len(letters)):
        word = 0
        for column in range(letters.shape[1]):
            word = (word * 1_114_117 + letters[row, column]) & _WORD  # A prime past all letters.
        hashes[row] = word
    result, firsts = number_words(hashes)
    codes: Any = result.data
    examples: Any = np.array(firsts, np.int64).data
    differing = 0
    for row in range(len(letters)):
        for column in range(letters.shape[1]):
            differing |= letters[row, column] ^ letters[examples[codes[row]], column]
    return None if differing else (result, firsts)


def number_items(items: list[Any]) -> tuple[Any, list[Any]]:
    """The number of each item, and the distinct items."""
    result = np.empty(len(items), np.int64)
    codes: Any = result.data
    known: dict[Any, int] = {}
    for row in range(len(codes)):
        codes[row] = _number(known, items[row])
    return result, list(known)


def _number(known: dict[Any, int], item: Any) -> int:
    code = known.get(item)
    if code is None:
        code = known[item] = len(known)
    return code


def number_dicts(rows: list[Any], width: int) -> tuple[Any, Any, list[Any]]:
    """Dicts of at most `width` items as two tables, and their distinct keys.

    One table has the keys' numbers, with -1 after a dict's end. The other has the values, with NaN
    for any that is not a common type of number.
    """
    tables = np.full((len(rows), width), -1, np.int64), np.zeros((len(rows), width))
    codes: Any = tables[0].data
    values: Any = tables[1].data
    known: dict[Any, int] = {}
    for row in range(len(codes)):
        items = rows[row]
        column = 0
        for key, value in items.items():
            if column < width:
                codes[row, column] = _number(known, key)
                values[row, column] = inputs.number(value)
                column += 1
    return tables[0], tables[1], list(known)


def sort_by_code(codes: Any, count: int) -> tuple[Any, list[int]]:
    """Where each row goes in a stable sort by code, and where each code's rows end."""
    result, ends = np.empty(len(codes), np.int64), np.zeros(count + 1, np.int64)
    targets: Any = result.data
    places: Any = ends.data
    for row in range(len(codes)):
        places[codes[row] + 1] += 1
    for code in range(count):
        places[code + 1] += places[code]
    for row in range(len(codes)):
        targets[row] = places[codes[row]]
        places[codes[row]] += 1
    return result, ends[:count].tolist()
