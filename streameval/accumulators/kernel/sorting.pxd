cimport cython
from libc.stdint cimport int64_t, uint8_t

from streameval.accumulators.kernel.bins cimport Bins
from streameval.accumulators.kernel.rounding cimport Rounding

cdef int64_t _WIDTH, _LAST

cdef class SortedRows(Rounding):
    cdef readonly int64_t used

    @cython.locals(low=int64_t, high=int64_t, index=Py_ssize_t)
    cdef int64_t _split(
        self, Bins bins, const uint8_t[::1] sides, const double[::1] scores, int64_t[::1] keys
    ) noexcept

    @cython.locals(
        negative=int64_t, positive=int64_t, row=int64_t, last=int64_t,
        _=Py_ssize_t, side=int64_t, key=int64_t,
    )
    cdef int64_t _merge(self, const int64_t[::1] keys, int64_t split) noexcept
