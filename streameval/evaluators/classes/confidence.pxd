cimport cython
from libc cimport math
from libc.stdint cimport int64_t

cdef int64_t _BINS
cdef double _NAN, _STEPS, _STEP, _MOST_CANCELLED

@cython.final
cdef class ConfidenceGaps:
    cdef double[::1] _gaps
    cdef double _heaviest
    cdef bint _are_log_odds

    @cython.locals(confidence=double, steps=int64_t, at=int64_t)
    cdef void count(self, double top, bint is_right, double weight) noexcept
    @cython.locals(at=int64_t)
    cdef void remove(self, double top, bint is_right, double weight, double left) noexcept
