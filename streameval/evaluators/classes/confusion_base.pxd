cimport cython
from libc.stdint cimport int64_t

from streameval.evaluators.classes.cells cimport Cells
from streameval.evaluators.protocol cimport CompiledEvaluator
from streameval.inputs.classes cimport LabelChecker
from streameval.inputs.scalars cimport usual_weight

cdef class ConfusionBase(CompiledEvaluator):
    cdef readonly LabelChecker _classes
    cdef readonly Cells _cells

    cdef inline int _add(self, int64_t true, int64_t predicted, double weight) except -1
    cpdef add_sample(self, object y_true, object y_pred, double w)
    @cython.locals(true=int64_t, predicted=int64_t)
    cdef (int64_t, int64_t) _find(self, object y_true, object y_pred, double w) except *
    @cython.locals(true=int64_t, predicted=int64_t)
    cpdef remove_sample(self, object y_true, object y_pred, double w)
    cpdef bint _has_class(self, int64_t place) except -1
