cimport cython

from streameval.inputs.codes cimport sort_by_code, used_codes

@cython.final
cdef class Labels:
    cdef readonly object codes
    cdef readonly list names

    cpdef list used(self)

@cython.final
cdef class ClassScores:
    cdef readonly list names
    cdef readonly object values, codes
    cdef readonly bint by_position

    cpdef list used(self)

@cython.final
cdef class Batch:
    cdef readonly object y_true, y_pred, w

    cpdef Batch counted(self)
    cpdef list values(self)
