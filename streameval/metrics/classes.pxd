cimport cython
from libc.stdint cimport int64_t

from streameval.metrics.counts cimport f_score

cdef int64_t _HITS, _MISSES, _FALSE_ALARMS
cdef double _NAN

@cython.final
cdef class ClassCounts:
    cdef const double[:, ::1] _weights
    cdef const int64_t[::1] _order

    cpdef tuple outcomes(self, int64_t row)
    cpdef double support(self, int64_t row) noexcept
    cpdef double f_score(self, int64_t row, double recall_share, double cost=*) except? -1.0
    @cython.locals(index=Py_ssize_t, row=int64_t, tp=double, fp=double, fn=double)
    cpdef double pooled(self, double recall_share, double cost) except? -1.0
    cdef double _weight(self, int64_t row, int64_t errors) noexcept
    @cython.locals(index=Py_ssize_t, row=int64_t, total=double, weights=double, weight=double)
    cpdef double average(self, double recall_share, bint weighted, double cost=*) except? -1.0
    @cython.locals(index=Py_ssize_t, row=int64_t, total=double, weights=double, weight=double)
    cpdef double mean(self, list values, bint weighted) except? -1.0
    @cython.locals(index=Py_ssize_t, chance=double, ones=double, others=double)
    cdef double _mismatch(self, int64_t one, int64_t other) noexcept
    cdef double _error_rate(self) noexcept
    @cython.locals(spread=double)
    cpdef double mcc(self) noexcept
    cpdef double cohen_kappa(self) noexcept
