cimport cython

cdef Py_ssize_t _FEW
cdef double _NAN, _MAX_WEIGHT
cdef object _ARRAY
cdef frozenset _NUMBERS

cpdef bint is_lone_tensor(object value) except -1
cpdef double number(object value) except? -1.0
@cython.locals(weight=double)
cpdef double usual_weight(object value) except -1.0
@cython.locals(is_short=bint, is_time=bint)
cpdef list short_list(object column)
