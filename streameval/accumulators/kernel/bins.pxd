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
    cdef int32_t[::1] slots
    cdef int64_t[::1] ints
    cdef double[::1] floats
    cdef int64_t shift, last_slot

    cdef bint is_exact(self) noexcept

    @cython.locals(index=int64_t, row=int64_t)
    cpdef reserve(self, object capacity)

    @cython.final
    @cython.locals(bits=int64_t, sign=int64_t)
    cdef int64_t key_of(self, double score) noexcept

    @cython.final
    @cython.locals(exponent=int64_t)
    cdef int64_t _bit_length(self, int64_t value) noexcept

    @cython.final
    @cython.locals(gap=int64_t, folded=int64_t)
    cdef int64_t _fold(self, int64_t key) noexcept

    @cython.final
    @cython.locals(half=int64_t)
    cdef int64_t _half(self, int64_t key, int64_t dropped) noexcept

    @cython.final
    cdef int64_t _middle(self, int64_t key, int64_t half) noexcept

    cdef int64_t size_of(self, int64_t key) noexcept

    @cython.locals(index=Py_ssize_t, half=int64_t)
    cpdef round_entries(self, int64_t[::1] keys, int64_t[::1] halves, int64_t dropped)

    @cython.final
    @cython.locals(mixed=uint64_t, slot=int64_t, row=int64_t)
    cdef int64_t _slot(self, int64_t key, int64_t half) noexcept

    @cython.final
    @cython.locals(slot=int64_t, row=int64_t)
    cdef int64_t _row(self, int64_t key, int64_t half) noexcept

    cdef bint is_crowd(self, int64_t side, double samples, double weight) noexcept

    @cython.locals(key=int64_t, level=int64_t, half=int64_t, row=int64_t)
    cdef int64_t add(self, int64_t side, double score, double weight) noexcept

    @cython.locals(row=int64_t, samples=double, left=double)
    cdef int64_t remove(self, int64_t side, double score, double weight, double slack) noexcept

    @cython.locals(index=Py_ssize_t, row=int64_t, cell=int64_t)
    cpdef add_entries(self, const int64_t[:] keys, const int64_t[:] halves, const double[:, :] mass)

    @cython.locals(index=Py_ssize_t)
    cpdef mark_crowded(self, const int64_t[:] keys, const int64_t[:] halves)
