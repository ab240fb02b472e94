cimport cython
from libc.stdint cimport int64_t

cdef int64_t _MAX_DROPPED, _PLENTY, _ONE, _BINADE
cdef double _MIN_CROWD

cdef union Word:
    double value
    int64_t bits

cdef class Rounding:
    cdef Word word
    cdef readonly int64_t max_bins
    cdef double crowd_share
    cdef public double[2] totals
    cdef public object cells
    cdef int64_t[::1] ints
    cdef double[::1] floats

    cdef attach(self, object cells)

    @cython.locals(word=Word, bits=int64_t)
    cdef inline int64_t _bit_length(self, int64_t value) noexcept

    @cython.locals(gap=int64_t, folded=int64_t)
    cdef inline int64_t _fold(self, int64_t key) noexcept

    @cython.locals(coarse=int64_t)
    cdef inline (int64_t, int64_t) _round(self, int64_t key, int64_t half, int64_t dropped) noexcept

    cdef (int64_t, int64_t) rounded(self, int64_t key, int64_t dropped) noexcept

    @cython.locals(differing=int64_t)
    cdef inline int64_t _joining_size(self, int64_t low, int64_t high) noexcept

    cdef int64_t joining_size(self, int64_t low, int64_t high) noexcept

    @cython.locals(word=Word, size=double)
    cdef inline double score_of(self, int64_t key) noexcept

    @cython.locals(reach=int64_t)
    cdef (double, double) score_range(self, int64_t row) noexcept

    cdef inline bint _is_crowd(self, int64_t side, double samples, double weight) noexcept
    cdef bint is_crowd(self, int64_t side, double samples, double weight) noexcept

    @cython.locals(by_weight=double, most=double)
    cdef int64_t spare(self, int64_t row, int64_t side) noexcept

    @cython.locals(joins=int64_t[64], index=Py_ssize_t, left=int64_t, dropped=int64_t)
    cpdef int64_t fewest_dropped(self, const int64_t[::1] rows, int64_t budget, int64_t at_least)

    @cython.locals(
        index=int64_t, first=int64_t, at=int64_t, moved=int64_t, row=int64_t, cell=int64_t,
        key=int64_t, half=int64_t, last_key=int64_t, last_half=int64_t, is_new=int64_t,
    )
    cpdef tuple round_rows(
        self, int64_t[::1] rows, int64_t dropped, bint split,
        int64_t[:, ::1] entries, double[:, ::1] mass,
    )

    @cython.locals(half=int64_t)
    cdef inline int64_t _half_of(self, int64_t row) noexcept

    @cython.locals(its_key=int64_t, its_half=int64_t)
    cdef inline bint _rounds_to(self, int64_t row, int64_t dropped, int64_t key, int64_t half) noexcept

    @cython.locals(cell=int64_t)
    cdef inline void _write(
        self, int64_t row, int64_t key, int64_t half,
        int64_t[:, ::1] entries, double[:, ::1] mass, int64_t at,
    ) noexcept

    @cython.locals(by_negatives=bint)
    cdef inline bint _has_crowd(self, double[:, ::1] mass, int64_t at) noexcept
