cimport cython
from libc.stdint cimport int64_t

from streameval.inputs.checker cimport Checker
from streameval.inputs.scalars cimport is_lone_tensor, number, usual_weight

cdef object _NO_LABEL, _TEXT
cdef frozenset _LASTING, _NUMBERS

@cython.no_gc
cdef class BinaryChecker(Checker):
    cdef readonly object pos_label, positive, negative
    cdef object _last_positive, _last_negative

    cpdef set_negative(self, object negative)
    @cython.locals(side=int64_t)
    cdef inline int64_t side_of(self, object label) except -2
    @cython.locals(lasts=bint)
    cdef int64_t _side_of_other(self, object label) except -2
    @cython.locals(score=double, weight=double)
    cdef (int64_t, double, double) known(self, object y_true, object y_pred, object w) except *
    @cython.locals(side=int64_t, score=double, weight=double)
    cpdef tuple known_sample(self, object y_true, object y_pred, object w)
    @cython.locals(side=int64_t)
    cdef int64_t side_of_checked(self, object label) except -1
    cpdef learn_sample(self, object y_true, object y_pred)

@cython.no_gc
cdef class LogitChecker(BinaryChecker):
    cdef (int64_t, double, double) known(self, object y_true, object y_pred, object w) except *
