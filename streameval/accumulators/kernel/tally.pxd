cimport cython
from libc.stdint cimport int64_t, uint8_t

from streameval.accumulators.kernel.bins cimport Bins
from streameval.accumulators.kernel.guard cimport Guard
from streameval.accumulators.kernel.pairs cimport Pairs

cdef bint _COMPILED
cdef double _MAX_WEIGHT, _LOWEST, _HIGHEST, _NAN
cdef frozenset _NUMBERS
cdef tuple _INTS
cdef object _ARRAY, _NUMPY_BOOL, _NUMPY_TRUE, _FLOAT64
cdef Py_ssize_t _CHUNK, _FEW

cdef bint _is_lone_tensor(object value) except -1
cdef double _converted(object value) except? -1.0
cdef double _number(object value) except? -1.0

cdef list _few(object column)
cdef object _floats(object column)
cdef bint _is_usual(int64_t side, double score, double weight) noexcept

cdef class Tally:
    cdef object __weakref__
    cdef readonly Guard _guard
    cdef readonly Bins _bins
    cdef public Pairs _pairs
    cdef readonly object _positive
    cdef public dict _sides
    cdef readonly double _cut
    cdef double _slack
    cdef bint _cut_named
    cdef public bint _worn
    cdef public int64_t _outside, _changes
    cdef int64_t _read_at
    cdef public int64_t[4] _samples
    cdef public double[4] _weights, _squares

    cdef inline int64_t _side_of(self, object y_true) except -2

    @cython.locals(side=int64_t)
    cdef int64_t _side_of_other(self, object y_true) except -2

    cdef inline double _score_of(self, object y_pred) except? -1.0

    @cython.locals(score=double, weight=double, side=int64_t)
    cdef inline bint _try_update(self, object y_true, object y_pred, object w, bint guarded) except -1

    @cython.locals(row=int64_t)
    cdef inline void _count(self, int64_t side, double score, double weight) noexcept

    @cython.locals(cell=int64_t)
    cdef inline int64_t _count_cell(self, int64_t side, double score, double weight, int64_t sign) noexcept

    cdef inline void _follow(self, int64_t row, int64_t side, double weight) noexcept

    @cython.locals(patience=int64_t)
    cdef inline bint _is_read_often(self) noexcept

    cdef inline int _add(self, int64_t side, double score, double weight) except -1

    @cython.locals(
        size=Py_ssize_t, index=Py_ssize_t, sides=int64_t[128], scores=double[128],
        weights=double[128], changes=int64_t, labels=list, predictions=list, given=list,
    )
    cdef inline bint _try_small_batch(self, object y_true, object y_pred, object w) except -1

    @cython.locals(index=Py_ssize_t, weight=double)
    cdef _add_rows(self, const uint8_t[:] sides, const double[:] scores, const double[:] weights)

    @cython.locals(row=int64_t)
    cdef inline int64_t _find(self, int64_t side, double score, double weight) noexcept

    cpdef bint _holds(self, int64_t side, double score, double weight) noexcept

    @cython.locals(row=int64_t, cell=int64_t)
    cpdef bint _remove(self, int64_t side, double score, double weight) noexcept

    @cython.locals(score=double, weight=double, side=int64_t)
    cdef inline bint _try_revert(self, object y_true, object y_pred, object w) except -1

    cdef inline tuple _read_cells(self)

    @cython.locals(pairs=double, won=double)
    cdef inline double _running_share(self) noexcept
