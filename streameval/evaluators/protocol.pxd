cimport cython

from streameval.evaluators.state cimport State
from streameval.inputs.checker cimport Checker

cdef class Evaluator(State):
    cdef readonly Checker checker

    cpdef tuple check_sample(self, object y_true, object y_pred, object w)
    cpdef add_sample(self, object y_true, object y_pred, double w)
    cpdef remove_sample(self, object y_true, object y_pred, double w)
    @cython.locals(is_sound=bint, weight=double)
    cdef _add_samples(self, list samples)

cdef class CompiledEvaluator(Evaluator):
    pass
