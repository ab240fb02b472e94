cimport cython

cdef double _SHARE

cpdef bint is_cancelled(double left, double removed) noexcept
@cython.locals(left=double, least=double)
cpdef bint can_remove(double samples, double held, double weight, double peak, bint is_strict) noexcept
