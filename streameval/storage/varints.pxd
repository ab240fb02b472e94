cimport cython
from libc.stdint cimport uint8_t, uint64_t

cdef uint64_t _WORD

@cython.locals(data=uint8_t[::1], at=Py_ssize_t, index=Py_ssize_t, value=uint64_t)
cpdef bytes pack_varints(const uint64_t[::1] values)

@cython.locals(
    values=uint64_t[::1], at=Py_ssize_t, index=Py_ssize_t,
    value=uint64_t, shift=uint64_t, byte=uint64_t, goes_on=uint64_t,
)
cpdef object unpack_varints(const uint8_t[::1] data, Py_ssize_t count)
