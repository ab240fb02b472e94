cimport cython
from libc cimport math
from libc.stdint cimport int64_t

cdef double _INFINITY, _STEPS

cdef double _gap(double high, double low) noexcept

@cython.locals(
    top=double, second=double, scale=double, best=double, total=int64_t, steps=int64_t, at=int64_t
)
cpdef void log_odds(double[::1] logits, int64_t count, double[::1] result) noexcept
