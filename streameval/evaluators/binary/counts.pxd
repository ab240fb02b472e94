cimport cython
from libc.stdint cimport int64_t, uint8_t

from streameval.histogram.histogram cimport ScoreHistogram
from streameval.metrics.cancellation cimport is_cancelled

ctypedef const uint8_t Side
ctypedef const double Number

cdef int64_t _TN, _FP, _FN, _TP
cdef double _LOWEST, _HIGHEST, _NAN

cdef bint _is_outside(double score) noexcept

@cython.final
@cython.no_gc
cdef class BinaryCounts:
    cdef readonly double cut
    cdef readonly ScoreHistogram histogram
    cdef readonly int64_t[4] samples
    cdef readonly double[4] weights, squares
    cdef readonly int64_t outside

    cpdef int64_t size(self, int64_t side) noexcept
    cpdef tuple cells(self)
    cpdef double roc_auc(self) except? -1.0
    cpdef double average_precision(self) except? -1.0
    cdef inline void _count_cell(self, int64_t cell, int64_t samples, double weight) noexcept
    cdef inline void _count(self, int64_t side, double score, int64_t samples, double weight) noexcept
    cpdef int add(self, int64_t side, double score, double weight) except -1
    @cython.locals(
        side_at=Side[::1], score_at=Number[::1], weight_at=Number[::1],
        is_done=bint, row=Py_ssize_t, weight=double,
    )
    cpdef bint add_many(self, object sides, object scores, object weights) except -1
    @cython.locals(same=int64_t, cell=int64_t)
    cdef bint _weighs_one_each(self) noexcept
    @cython.locals(
        positives=int64_t, flagged=int64_t, hits=int64_t, outside=int64_t, row=Py_ssize_t,
        cut=double, lowest=double, highest=double,
    )
    cdef void _count_unweighted(self, const uint8_t[::1] sides, const double[::1] scores) noexcept
    @cython.locals(cell=int64_t)
    cpdef bint remove(self, int64_t side, double score, double weight) except -1
    @cython.locals(cell=int64_t)
    cdef _recount(self, int64_t side)
    @cython.locals(cell=int64_t)
    cpdef add_sums(self, dict sums)
    cpdef merge(self, BinaryCounts other)
    @cython.locals(twin=BinaryCounts)
    cpdef BinaryCounts copy(self)
