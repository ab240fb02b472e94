cimport cython
from libc.stdint cimport int32_t, int64_t

from streameval.inputs.checker cimport Checker
from streameval.inputs.scalars cimport is_lone_tensor, number, usual_weight

cdef object _ARRAY

cdef class ClassChecker(Checker):
    cdef readonly dict declared
    cdef bint _doubts_padding
    cdef dict _places
    cdef list _labels, _free
    cdef object _order
    cdef int32_t[256] _small

    cpdef int64_t size(self) except -1
    cpdef int64_t count(self) except -1
    @cython.locals(small=Py_ssize_t)
    cpdef int64_t place_of(self, object label) except -1
    cpdef int64_t admit(self, object label) except -1
    cdef _note(self, object label, int64_t place)
    cpdef object admit_column(self, object column)
    cpdef release(self, int64_t place)
    cpdef object order(self)

cdef class LabelChecker(ClassChecker):
    @cython.locals(true=int64_t, predicted=int64_t, weight=double)
    cpdef tuple known_sample(self, object y_true, object y_pred, object w)
    cpdef learn_sample(self, object y_true, object y_pred)

cdef class ScoreChecker(ClassChecker):
    @cython.locals(
        last=int64_t, true=int64_t, place=int64_t, weight=double, score=double, is_named=bint,
        labels=list, scores=list, result=dict, column=Py_ssize_t,
    )
    cpdef tuple known_sample(self, object y_true, object y_pred, object w)
    cdef tuple _row(self, object y_pred)
    cpdef learn_sample(self, object y_true, object y_pred)
    cpdef Py_ssize_t width(self) except -1
