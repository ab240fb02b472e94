cimport cython
from libc.stdint cimport int64_t, uint8_t

from streameval.accumulators.kernel.classes cimport ClassTally
from streameval.accumulators.kernel.guard cimport Guard
from streameval.accumulators.kernel.tally cimport Tally

cdef bint _COMPILED
cdef frozenset _SCALARS

cdef bint _is_plain(object value) except -1

cdef class Router:
    cdef object __weakref__
    cdef readonly Guard _guard
    cdef readonly dict _groups
    cdef set _metrics
    cdef public object _total

    cdef inline object _group_of(self, object key)

    @cython.locals(one=Tally, total=Tally, cells=ClassTally, all_cells=ClassTally)
    cdef inline bint _try_update(self, object group, object y_true, object y_pred, object w) except -1

    @cython.locals(row=Py_ssize_t, weight=double, one=Tally)
    cpdef _deal_scores(
        self,
        list groups,
        const int64_t[:] codes,
        const uint8_t[:] sides,
        const double[:] scores,
        const double[:] weights,
    )
