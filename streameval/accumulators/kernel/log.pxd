cimport cython
from libc.stdint cimport int64_t, uint8_t

from streameval.accumulators.kernel.guard cimport Guard
from streameval.accumulators.kernel.tally cimport Tally

cdef class Log:
    cdef readonly Guard guard
    cdef readonly object view
    cdef readonly list columns
    cdef readonly int64_t end, capacity

    cdef attach(self, list columns)

    @cython.final
    cdef bint is_open(self, bint guarded) noexcept

    cdef bint append(self, object y_true, object y_pred, object w, bint guarded) except -1
    cdef bint is_free(self, int64_t rows) noexcept
    cdef void show(self, int64_t row) except *
    cdef bint hide(self, int64_t row) except -1
    cdef void finish(self) except *

cdef class ScoreLog(Log):
    cdef readonly Tally counts, judge
    cdef public object negative
    cdef public bint shows_negative
    cdef public double[4] heaviest
    cdef uint8_t[::1] sides
    cdef double[::1] scores, weights

    cdef attach(self, list columns)

    @cython.locals(score=double, weight=double, side=int64_t)
    cdef bint append(self, object y_true, object y_pred, object w, bint guarded) except -1

    cdef bint is_free(self, int64_t rows) noexcept
    cdef void show(self, int64_t row) except *

    @cython.locals(score=double, weight=double, side=int64_t)
    cdef bint hide(self, int64_t row) except -1

    @cython.final
    @cython.locals(cell=int64_t)
    cdef bint _left_a_trace(self, int64_t side, double score, double weight) noexcept

    @cython.locals(shows_negative=bint)
    cdef void finish(self) except *
