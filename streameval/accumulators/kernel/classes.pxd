cimport cython
from libc.stdint cimport int64_t

from streameval.accumulators.kernel cimport tally
from streameval.accumulators.kernel.cells cimport Cells
from streameval.accumulators.kernel.guard cimport Guard
from streameval.metrics.classes cimport ClassCounts

cdef bint _COMPILED
cdef double _MAX_WEIGHT

cdef class ClassTally:
    cdef object __weakref__
    cdef readonly Guard _guard
    cdef readonly dict _places
    cdef readonly Cells _cells
    cdef public bint _arranged

    @cython.final
    cdef int64_t _place_of(self, object label) except -1

    @cython.final
    cdef double _weight_of(self, object w) except -1.0

    @cython.locals(cells=Cells, weight=double, true=int64_t, predicted=int64_t)
    cdef bint _try_update(self, object y_true, object y_pred, object w, bint guarded) except -1

    @cython.locals(weight=double, true=int64_t, predicted=int64_t)
    cdef bint _try_revert(self, object y_true, object y_pred, object w) except -1

    @cython.final
    @cython.locals(
        places=int64_t[::1], left=Py_ssize_t, row=Py_ssize_t, column=Py_ssize_t, code=int64_t
    )
    cdef int64_t[::1] _placed(self, list labels, const int64_t[:, :] codes, const double[:] weights)

    @cython.locals(
        rows=int64_t[::1], columns=int64_t[::1], cells=Cells,
        index=Py_ssize_t, weight=double, true=int64_t, predicted=int64_t,
    )
    cpdef _add_pairs(
        self,
        tuple labels,
        const int64_t[:, :] trues,
        const int64_t[:, :] predictions,
        const double[:] weights,
    )

    @cython.final
    cdef int64_t _samples(self) noexcept

    cpdef ClassCounts _counts(self)
