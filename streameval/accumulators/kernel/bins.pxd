cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

cdef int64_t _WIDTH, _MIN_CROWD, _ONE, _BINADE, _MAGNITUDE
cdef uint64_t _GOLDEN, _WORD

cdef class Bins:
    cdef public double crowd_share
    cdef public int32_t[53] levels
    cdef public double[2] totals
    cdef public int64_t max_bins, held, used, room
    cdef public object cells
    cdef int32_t[::1] slots, recent
    cdef int64_t[::1] ints
    cdef double[::1] floats
    cdef int64_t shift, last_slot

    cdef bint is_exact(self) noexcept

    @cython.locals(index=int64_t, row=int64_t)
    cpdef reserve(self, object capacity)

    @cython.locals(bits=int64_t)
    cdef inline int64_t _bits(self, double value) noexcept

    @cython.locals(bits=int64_t, sign=int64_t)
    cdef inline int64_t _key(self, double score) noexcept

    cdef inline int64_t _bit_length(self, int64_t value) noexcept

    @cython.locals(gap=int64_t, folded=int64_t)
    cdef inline int64_t _fold(self, int64_t key) noexcept

    @cython.locals(half=int64_t)
    cdef inline int64_t _half(self, int64_t key, int64_t dropped) noexcept

    cdef inline int64_t _middle(self, int64_t key, int64_t half) noexcept
    cdef int64_t size_of(self, int64_t key) noexcept

    @cython.locals(index=Py_ssize_t, half=int64_t)
    cpdef round_entries(self, int64_t[::1] keys, int64_t[::1] halves, int64_t dropped)

    @cython.locals(
        index=Py_ssize_t, count=int64_t, key=int64_t, half=int64_t,
        last_key=int64_t, last_half=int64_t,
    )
    cpdef int64_t count_rounded(self, const int64_t[::1] keys, const int64_t[::1] halves, int64_t dropped)

    @cython.locals(mixed=uint64_t, slot=int64_t, row=int64_t)
    cdef inline int64_t _slot(self, int64_t key, int64_t half) noexcept

    @cython.locals(slot=int64_t, row=int64_t)
    cdef inline int64_t _row(self, int64_t key, int64_t half) noexcept

    @cython.locals(level=int64_t, half=int64_t, row=int64_t)
    cdef int64_t _row_for(self, int64_t key) noexcept

    @cython.locals(folded=int64_t, bits=int64_t, place=int64_t)
    cdef inline int64_t _guess(self, double score) noexcept

    @cython.locals(sink=int64_t, index=Py_ssize_t)
    cdef void warm(self, int64_t coming) noexcept

    cdef bint is_crowd(self, int64_t side, double samples, double weight) noexcept
    cdef inline bint _is_crowd(self, int64_t side, double samples, double weight) noexcept

    @cython.locals(
        guess=int64_t, key=int64_t, row=int64_t, half=int64_t, reach=int64_t,
        samples=double, held=double,
    )
    cdef int64_t add(self, int64_t side, double score, double weight) noexcept

    @cython.locals(row=int64_t, samples=double, left=double)
    cdef int64_t find(self, int64_t side, double score, double weight, double slack) noexcept

    cdef void remove(self, int64_t row, int64_t side, double weight) noexcept

    @cython.locals(index=Py_ssize_t, row=int64_t, cell=int64_t)
    cpdef add_entries(self, const int64_t[:] keys, const int64_t[:] halves, const double[:, :] mass)

    @cython.locals(index=Py_ssize_t)
    cpdef mark_crowded(self, const int64_t[:] keys, const int64_t[:] halves)
