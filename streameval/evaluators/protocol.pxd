cimport cython

from streameval.evaluators.state cimport State
from streameval.inputs.checker cimport Checker

cdef object _NOTHING

cdef class Evaluator(State):
    cdef public Checker checker
    cdef public object _ignoring

    cdef inline bint _may_ignore(self) noexcept
    cpdef tuple check_sample(self, object y_true, object y_pred, object w)
    cpdef add_sample(self, object y_true, object y_pred, double w)
    cpdef remove_sample(self, object y_true, object y_pred, double w)
    @cython.locals(is_sound=bint, weight=double)
    cdef _add_samples(self, list samples)

cdef class CompiledEvaluator(Evaluator):
    pass
