cimport cython
from libc.stdint cimport int64_t

from streameval.accumulators.kernel cimport inputs
from streameval.accumulators.kernel.tally cimport Sample, Tally

cdef bint _COMPILED
cdef object _ARRAY
cdef Py_ssize_t _CHUNK, _FEW

@cython.locals(is_few=bint, is_time=bint)
cdef list _few(object column)

cdef class BatchTally(Tally):
    @cython.locals(
        size=Py_ssize_t, index=Py_ssize_t, sides=int64_t[128], scores=double[128],
        weights=double[128], changes=int64_t, labels=list, predictions=list, given=list,
        weight=object, sample=Sample,
    )
    cdef inline bint _try_small_batch(self, object y_true, object y_pred, object w) except -1
