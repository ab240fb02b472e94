cimport cython
from libc.stdint cimport int64_t, uint8_t

from streameval.accumulators.kernel cimport inputs
from streameval.accumulators.kernel.bins cimport Bins
from streameval.accumulators.kernel.guard cimport Guard
from streameval.accumulators.kernel.pairs cimport Pairs

ctypedef (int64_t, double, double) Sample

cdef bint _COMPILED
cdef double _MAX_WEIGHT, _LOWEST, _HIGHEST, _NAN
cdef object _NO_LABEL, _NUMPY_INT
cdef frozenset _LASTING

cdef double _number(object value) except? -1.0

cdef class Tally:
    cdef object __weakref__
    cdef readonly Guard _guard
    cdef readonly Bins _bins
    cdef public Pairs _pairs
    cdef readonly object _positive
    cdef dict _sides
    cdef object _last_positive, _last_negative
    cdef readonly double _cut
    cdef double _slack
    cdef bint _cut_named
    cdef public bint _worn
    cdef public int64_t _outside, _changes
    cdef int64_t _read_at
    cdef public int64_t[4] _samples
    cdef public double[4] _weights, _squares

    cpdef _know(self, object negative)

    @cython.locals(side=int64_t)
    cdef inline int64_t _side_of(self, object y_true) except -2

    @cython.locals(side=int64_t)
    cdef int64_t _side_of_other(self, object y_true) except -2

    @cython.locals(score=double, weight=double, side=int64_t)
    cdef inline Sample _usual(self, object y_true, object y_pred, object w) except *

    @cython.locals(score=double, weight=double, side=int64_t)
    cdef inline bint _try_update(self, object y_true, object y_pred, object w, bint guarded) except -1

    @cython.locals(row=int64_t)
    cdef inline int64_t _count(self, int64_t side, double score, double weight) noexcept

    cdef inline int64_t _kind(self, int64_t side, double score) noexcept
    cdef inline void _count_kind(self, int64_t kind, int64_t samples, double weight) noexcept
    cdef inline void _follow(self, int64_t row, int64_t side, double weight) noexcept

    @cython.locals(patience=int64_t)
    cdef inline bint _is_read_often(self) noexcept

    cdef inline int _add(self, int64_t side, double score, double weight) except -1

    @cython.locals(done=Py_ssize_t, start=Py_ssize_t)
    cdef _count_rows(self, const uint8_t[:] sides, const double[:] scores, const double[:] weights)

    @cython.locals(row=Py_ssize_t, weight=double, kind=int64_t, samples=int64_t[12])
    cpdef void _count_kinds(
        self, const uint8_t[:] sides, const double[:] scores, const double[:] weights,
        Py_ssize_t start, Py_ssize_t stop,
    ) noexcept

    @cython.locals(same=int64_t, cell=int64_t)
    cdef bint _weighs_one_each(self) noexcept

    @cython.locals(row=int64_t)
    cdef inline int64_t _find(self, int64_t side, double score, double weight) noexcept

    cpdef bint _holds(self, int64_t side, double score, double weight) noexcept

    @cython.locals(row=int64_t, kind=int64_t, cell=int64_t)
    cpdef bint _remove(self, int64_t side, double score, double weight) noexcept

    @cython.locals(score=double, weight=double, side=int64_t)
    cdef inline bint _try_revert(self, object y_true, object y_pred, object w) except -1

    cdef inline _revert(self, object y_true, object y_pred, object w)
    cdef inline tuple _read_cells(self)
