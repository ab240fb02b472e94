cimport cython
from libc.stdint cimport int64_t, uint32_t

@cython.locals(
    half=Py_ssize_t, first=Py_ssize_t, turn=Py_ssize_t, at=Py_ssize_t, true=int64_t, predicted=int64_t
)
cdef bint _tally(const int64_t[::1] trues, const int64_t[::1] predictions, uint32_t[::1] table) noexcept
