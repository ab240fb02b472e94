cimport cython

from streameval.evaluators.protocol cimport Evaluator
from streameval.inputs.checker cimport Checker

@cython.final
cdef class ByModel:
    cdef readonly dict batches

cdef class ComparisonChecker(Checker):
    cdef dict _models

    @cython.locals(model=Evaluator, predictions=dict, sample=tuple)
    cpdef tuple known_sample(self, object y_true, object y_pred, object w)
    @cython.locals(model=Evaluator)
    cpdef learn_sample(self, object y_true, object y_pred)
    @cython.locals(model=Evaluator, total=Py_ssize_t)
    cpdef Py_ssize_t width(self) except -1
