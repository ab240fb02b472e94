cimport cython
from libc.stdint cimport int32_t, int64_t

from streameval.accumulators.kernel cimport inputs
from streameval.accumulators.kernel.cells cimport Cells
from streameval.accumulators.kernel.guard cimport Guard
from streameval.metrics.classes cimport ClassCounts

ctypedef const int64_t Number

cdef bint _COMPILED
cdef double _MAX_WEIGHT
cdef object _ARRAY, _INT64, _NO_NUMBERS, _NO_TEXTS, _NOTHING_FOUND
cdef Py_ssize_t _FEW

cdef bint _is_small(object column) except -1

@cython.locals(counts=int32_t[:, ::1], index=Py_ssize_t)
cdef int32_t[:, ::1] _count_pairs(
    const int64_t[:, :] rows, const int64_t[:, :] columns, Py_ssize_t height, Py_ssize_t width
)

cdef class ClassTally:
    cdef object __weakref__
    cdef readonly Guard _guard
    cdef readonly dict _places
    cdef readonly Cells _cells
    cdef public bint _arranged
    cdef int32_t[::1] _by_number, _by_text
    cdef list _texts
    cdef int64_t[:, ::1] _found

    @cython.locals(place=int64_t)
    cdef inline int64_t _place_of_number(self, int64_t number) except -1

    @cython.locals(at=Py_ssize_t, text=str, likely=str)
    cdef inline int64_t _place_of(self, object label) except -1

    @cython.locals(place=int64_t)
    cdef int64_t _place_of_other(self, object label) except -1

    @cython.locals(weight=double)
    cdef inline double _weight_of(self, object w) except -1.0

    @cython.locals(cells=Cells, weight=double, true=int64_t, predicted=int64_t)
    cdef bint _try_update(self, object y_true, object y_pred, object w, bint guarded) except -1

    cdef bint _has_room(self) noexcept

    @cython.locals(
        size=Py_ssize_t, side=Py_ssize_t, row=Py_ssize_t, places=int64_t[::1], counts=int32_t[:, ::1]
    )
    cpdef bint _try_small_batch(self, object y_true, object y_pred) except -1

    @cython.locals(size=Py_ssize_t, row=Py_ssize_t, numbers=Number[:])
    cdef bint _look_up(self, object labels, Py_ssize_t column) except -1

    @cython.locals(weight=double, true=int64_t, predicted=int64_t)
    cdef bint _try_revert(self, object y_true, object y_pred, object w) except -1

    @cython.locals(
        places=int64_t[::1], left=Py_ssize_t, row=Py_ssize_t, column=Py_ssize_t, code=int64_t
    )
    cdef inline int64_t[::1] _placed(self, list labels, const int64_t[:, :] codes, const double[:] weights)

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

    cdef inline int64_t _samples(self) noexcept

    cpdef ClassCounts _counts(self)
