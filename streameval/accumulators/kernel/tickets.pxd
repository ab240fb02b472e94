cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from streameval.accumulators.kernel.rounding cimport Word
from streameval.accumulators.kernel.tally cimport Tally

@cython.final
cdef class Tickets:
    cdef Tally tally
    cdef int64_t last_place
    cdef double[::1] ranges
    cdef int32_t[::1] left, issued, rows
    cdef Word word

    @cython.locals(word=Word, bits=int64_t)
    cdef inline int64_t _place(self, double score, int64_t dropped) noexcept

    @cython.locals(
        dropped=int64_t, start=int64_t,
        positives=int64_t, index=Py_ssize_t, side=int64_t, score=double, at=int64_t,
    )
    cpdef count(self, const uint8_t[:] sides, const double[:] scores)

    cdef inline void _add_totals(self, int64_t samples, int64_t positives) noexcept

    @cython.locals(row=int64_t)
    cdef int _count_one(self, int64_t side, double score, int64_t place, int64_t coming) except -1

    @cython.locals(low=double, high=double, dropped=int64_t, own=int64_t, side=int64_t, spare=int64_t)
    cdef void _issue(self, int64_t place, int64_t row) noexcept

    @cython.locals(row=int64_t, side=int64_t, samples=int64_t)
    cdef inline void _settle(self, int64_t place) noexcept

    @cython.locals(place=Py_ssize_t)
    cpdef void settle_all(self) noexcept
