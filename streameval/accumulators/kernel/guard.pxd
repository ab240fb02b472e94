cdef class Guard:
    cdef object lock
    cdef int busy
