cpdef object ratio(object part, object whole)
