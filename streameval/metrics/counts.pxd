cdef object _ARRAY

cpdef object ratio(object part, object whole)
