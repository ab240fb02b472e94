cimport cython

from streameval.evaluators.protocol cimport Evaluator
from streameval.evaluators.state cimport State

cdef class GroupedBase(State):
    cdef public Evaluator _template, _total, _overflow
    cdef public dict _groups
    cdef public list _order
    cdef public object _max_groups, _first_pooled

    cpdef Evaluator _known(self, object key)
    @cython.locals(is_sound=bint)
    cdef inline _add_sample(self, Evaluator group, object key, object y_true, object y_pred, double weight)
    @cython.locals(row=Py_ssize_t, group=Evaluator)
    cpdef _deal(self, list groups, list codes, list values)
