cimport cython
from libc.stdint cimport int32_t, int64_t

from streameval.accumulators.kernel.classes cimport ClassTally
from streameval.accumulators.kernel.log cimport Log
from streameval.accumulators.kernel.scored cimport ScoredTally

cdef double _INF

cdef class ClassLog(Log):
    cdef readonly ClassTally counts, judge
    cdef public list labels
    cdef public double heaviest, lightest
    cdef int32_t[::1] truths
    cdef double[::1] weights

    cdef attach(self, list columns)
    cdef object prediction(self, int64_t row)

    @cython.locals(weight=double)
    cdef void show(self, int64_t row) except *

    @cython.locals(weight=double)
    cdef bint hide(self, int64_t row) except -1

    @cython.locals(total=double, dwarfs_the_mean=bint)
    cdef inline bint _left_a_trace(self) noexcept

cdef class LabelLog(ClassLog):
    cdef int32_t[::1] predictions

    cdef attach(self, list columns)
    cdef object prediction(self, int64_t row)

    @cython.locals(has_room=bint)
    cdef bint is_free(self, int64_t rows) noexcept

    @cython.locals(labels=list, weight=double, true=int64_t, predicted=int64_t)
    cdef bint append(self, object y_true, object y_pred, object w, bint guarded) except -1

cdef class DictLog(ClassLog):
    cdef ScoredTally loader

    cdef object prediction(self, int64_t row)

    @cython.locals(weight=double, true=int64_t, index=int64_t, scores=dict)
    cdef bint append(self, object y_true, object y_pred, object w, bint guarded) except -1
