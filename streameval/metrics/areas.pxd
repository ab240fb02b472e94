cimport cython

cdef double _NAN

@cython.locals(won=double, below=double, total=double, row=Py_ssize_t)
cpdef double share_won(const double[:] negatives, const double[:] positives) noexcept

@cython.locals(total=double, at=Py_ssize_t, positives=double)
cpdef double mean_precision(const double[::1] fp, const double[::1] tp, Py_ssize_t points) noexcept
