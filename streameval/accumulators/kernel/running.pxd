cimport cython

from streameval.accumulators.kernel.batches cimport BatchTally

cdef bint _COMPILED
cdef double _NAN

cdef class RunningTally(BatchTally):
    cdef inline bint _has_side(self, Py_ssize_t side) noexcept
    cdef inline bint _is_running(self) noexcept

    @cython.locals(pairs=double, won=double)
    cdef inline double _running_share(self) noexcept

    @cython.locals(precision=double)
    cdef inline double _running_precision(self) noexcept
