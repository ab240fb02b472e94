cimport cython
from libc.stdint cimport int64_t

from streameval.evaluators.protocol cimport CompiledEvaluator, Evaluator
from streameval.histogram.joint cimport JointTable

cdef class ComparisonBase(CompiledEvaluator):
    cdef readonly dict _models
    cdef public list _joints

    @cython.locals(
        at=int64_t, is_sound=bint, joint=JointTable, model=Evaluator,
        cell=int64_t, other=int64_t, first=double, second=double,
    )
    cpdef add_sample(self, object y_true, object y_pred, double w)
    @cython.locals(joint=JointTable)
    cdef list _find(self, object y_true, object y_pred, double w)
    @cython.locals(joint=JointTable)
    cpdef remove_sample(self, object y_true, object y_pred, double w)
