cimport cython
from libc.stdint cimport int64_t

from streameval.histogram cimport layouts
from streameval.histogram.layouts cimport RowArray, Word

ctypedef (int64_t, int64_t) Entry
ctypedef (double, double) Limits

cdef int64_t _MAX_DROPPED, _ROW_BYTES, _ONE, _BINADE, _NEVER
cdef double _MIN_CROWD
cdef Word* _WORDS

@cython.locals(word=Word, bits=int64_t)
cdef int64_t _bit_length(int64_t value) noexcept
@cython.locals(gap=int64_t, folded=int64_t)
cdef int64_t _fold(int64_t key) noexcept
@cython.locals(coarse=int64_t)
cdef Entry _round(int64_t key, int64_t half, int64_t dropped) noexcept
cpdef Entry rounded(int64_t key, int64_t dropped) noexcept
@cython.locals(differing=int64_t)
cpdef int64_t joining_size(int64_t low, int64_t high) noexcept
cpdef bint is_crowd(double samples, double weight, double limit) noexcept
@cython.locals(rows=RowArray, joins=int64_t[64], index=int64_t, left=int64_t, dropped=int64_t)
cpdef int64_t fewest_dropped(bytearray entries, int64_t budget, int64_t at_least) noexcept

@cython.final
cdef class Rounded:
    cdef readonly int64_t dropped
    cdef readonly bytearray entries, inside
    cdef readonly list crowded

    @cython.locals(
        rows=RowArray, bins=RowArray, inside=RowArray,
        count=int64_t, index=int64_t, first=int64_t, at=int64_t, moved=int64_t, side=int64_t,
        key=int64_t, half=int64_t, last_key=int64_t, last_half=int64_t, is_new=int64_t,
        its_key=int64_t, its_half=int64_t,
    )
    cdef (int64_t, int64_t) _round_all(self, bytearray source, Limits limits, bint split)

@cython.locals(level=Rounded)
cpdef list compact(bytearray entries, int64_t budget, list levels, Limits limits)
