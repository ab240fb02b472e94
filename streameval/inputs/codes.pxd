cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from streameval.inputs.scalars cimport number

cdef uint64_t _GOLDEN, _UNSIGNED

@cython.locals(
    codes=int32_t[::1], slots=uint64_t[::1], old=uint64_t[::1], firsts=list,
    bits=int64_t, row=Py_ssize_t, at=Py_ssize_t, slot=int64_t, word=uint64_t,
)
cpdef tuple number_words(const uint64_t[:] words)
@cython.locals(at=uint64_t, mask=uint64_t)
cdef int64_t _slot(uint64_t[::1] slots, int64_t bits, uint64_t word) noexcept
@cython.locals(
    hashes=uint64_t[::1], codes=int32_t[::1], examples=int64_t[::1],
    row=Py_ssize_t, column=Py_ssize_t, width=Py_ssize_t, word=uint64_t, differing=uint32_t,
)
cpdef tuple number_texts(const uint32_t[:, ::1] letters)
@cython.locals(codes=int32_t[::1], known=dict, row=Py_ssize_t)
cpdef tuple number_items(list items)
cdef int64_t _number(dict known, object item) except -1
@cython.locals(
    codes=int32_t[:, ::1], values=double[:, ::1], known=dict, items=dict,
    row=Py_ssize_t, column=Py_ssize_t,
)
cpdef tuple number_dicts(list rows, Py_ssize_t width)
@cython.locals(order=int64_t[::1], places=int64_t[::1], row=Py_ssize_t, code=Py_ssize_t)
cpdef tuple sort_by_code(const int32_t[::1] codes, Py_ssize_t count)
@cython.locals(seen=uint8_t[::1], found=list, row=Py_ssize_t)
cpdef list used_codes(const int32_t[::1] codes, Py_ssize_t count)
