cimport cython
from libc.stdint cimport int64_t

from streameval.evaluators.binary.counts cimport BinaryCounts
from streameval.evaluators.protocol cimport CompiledEvaluator
from streameval.inputs.binary cimport BinaryChecker, LogitChecker

cdef double _NAN

cdef class BinaryBase(CompiledEvaluator):
    cdef readonly BinaryChecker _labels
    cdef public BinaryCounts _counts
    cdef readonly object _threshold

    cpdef add_sample(self, object y_true, object y_pred, double w)
    cpdef remove_sample(self, object y_true, object y_pred, double w)
