cdef double _NAN
cdef object _FLOAT64
cdef frozenset _NUMBERS

cdef bint is_lone_tensor(object value) except -1
cdef double number(object value) except? -1.0
cpdef object as_floats(object column)
