cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from streameval.histogram cimport layouts
from streameval.histogram.layouts cimport RowArray, Word
from streameval.histogram.rounding cimport Rounded, fewest_dropped, is_crowd, rounded

cdef int64_t _ROW_BYTES, _PLENTY, _FEW_ROWS, _MAGNITUDE, _HALF, _ONE
cdef uint64_t _GOLDEN, _UNSIGNED
cdef double _MIN_CROWD, _CROWD
cdef Word* _WORDS

@cython.locals(word=Word, bits=int64_t)
cdef int64_t bits_of(double value) noexcept
@cython.locals(bits=int64_t, sign=int64_t)
cdef int64_t key_of(double score) noexcept
@cython.locals(word=Word, size=double)
cpdef double score_of(int64_t key) noexcept
@cython.locals(
    bits=int64_t, complement=int64_t, place=int64_t, size=int64_t,
    negative=int64_t, small=int64_t, folded=int64_t,
)
cpdef int64_t place_of(double score, int64_t dropped, int64_t last) noexcept

cdef bytearray _copied(bytearray data)

@cython.final
@cython.no_gc
cdef class Bins:
    cdef readonly int64_t max_bins, used, room, held
    cdef readonly double[2] totals
    cdef int32_t* levels
    cdef readonly bint is_weighted
    cdef int32_t _shift
    cdef int64_t last_place, _last_slot
    cdef double _crowd_share
    cdef RowArray _rows
    cdef int32_t* _slots
    cdef int32_t* _recent
    cdef bytearray _row_bytes, _slot_bytes, _recent_bytes, _level_bytes

    @cython.locals(bits=int64_t)
    cdef _attach(self, bytearray rows, bytearray slots, bytearray recent)
    @cython.locals(size=int64_t, places=int64_t, row=int64_t, old=RowArray)
    cdef reserve(self, int64_t capacity)
    @cython.locals(twin=Bins)
    cdef Bins copy(self)
    cdef int64_t key(self, int64_t row) noexcept
    cdef int64_t half(self, int64_t row) noexcept
    cdef double samples(self, int64_t row, int64_t side) noexcept
    cdef double weight(self, int64_t row, int64_t side) noexcept
    cdef bint is_empty(self, int64_t row) noexcept
    cdef double crowd_limit(self, int64_t side) noexcept
    @cython.locals(mixed=uint64_t, slot=int64_t, row=int64_t)
    cdef inline int64_t _slot(self, int64_t key, int64_t half) noexcept
    cdef inline void _index(self, int64_t row) noexcept
    @cython.locals(row=int64_t)
    cdef inline int64_t _find(self, int64_t key, int64_t half) noexcept
    @cython.locals(row=int64_t)
    cdef inline int64_t _row(self, int64_t key, int64_t half) noexcept
    @cython.locals(reach=int64_t)
    cdef inline bint _covers(self, int64_t row, int64_t key) noexcept
    @cython.locals(key=int64_t, level=int64_t, row=int64_t, dropped=int64_t, middle=int64_t, half=int64_t)
    cdef int64_t _look_up(self, double score) noexcept
    @cython.locals(samples=double, held=double, limit=double)
    cdef inline int64_t _add(self, int64_t row, int64_t side, double score, double weight) noexcept
    @cython.locals(row=int64_t, level=int64_t)
    cdef int64_t add(self, int64_t side, double score, double weight) noexcept
    @cython.locals(
        rows=int32_t[256], places=int32_t[256], unplaced=int32_t[256], score=double, weight=double,
        level=int64_t, first=Py_ssize_t, size=Py_ssize_t, left=Py_ssize_t, at=Py_ssize_t, index=Py_ssize_t,
    )
    cdef Py_ssize_t add_many(
        self, const uint8_t[::1] sides, const double[::1] scores, const double[::1] weights,
        Py_ssize_t start,
    ) noexcept
    @cython.locals(dropped=int64_t, last=int64_t, at=Py_ssize_t)
    cdef void place_all(self, const double[::1] scores, Py_ssize_t first, Py_ssize_t size, int32_t* out) noexcept
    @cython.locals(sink=int64_t, row=int64_t, place=int64_t)
    cdef void _prefetch(self) noexcept
    @cython.locals(by_weight=double, most=double)
    cdef int64_t spare(self, int64_t row, int64_t side) noexcept
    cdef void promise(self, int64_t negatives, int64_t positives) noexcept
    cdef void deliver(self, int64_t row, int64_t side, int64_t samples) noexcept
    cdef int64_t find(self, double score) noexcept
    cdef void shift(self, int64_t row, int64_t side, double samples, double weight) noexcept
    @cython.locals(middle=int64_t, half=int64_t)
    cdef int64_t outer_row(self, int64_t key) noexcept
    @cython.locals(side=int64_t, row=int64_t)
    cdef void recount_totals(self) noexcept
    @cython.locals(
        rows=RowArray, index=int64_t, key=int64_t, half=int64_t, row=int64_t, side=int64_t
    )
    cdef void add_entries(self, bytearray entries, int64_t dropped) noexcept
    @cython.locals(row=int64_t)
    cdef void mark_crowded(self, int64_t key, int64_t half) noexcept
    @cython.locals(
        numbers=int64_t[::1], keys=int64_t[::1], rows=RowArray,
        count=int64_t, row=int64_t, index=int64_t, at=int64_t, is_tied=bint,
    )
    cdef bytearray entries(self, bint in_order)
    cdef Rounded rounded(self)
