cimport cython
from libc cimport math
from libc.stdint cimport int64_t

cdef int64_t _WIDTH
cdef double _NAN, _EPSILON, _STEPS, _STEP

@cython.final
cdef class ClassCounts:
    cdef readonly object array
    cdef double[::1] sums
    cdef const int64_t[::1] order

    cpdef double share(self, int64_t row, double fp_cost, double fn_cost) noexcept
    cpdef double accuracy(self) noexcept
    cdef double _weight(self, int64_t row, int64_t errors) noexcept

    @cython.locals(index=Py_ssize_t, row=int64_t, total=double, weights=double, weight=double)
    cpdef double average(self, double fp_cost, double fn_cost, bint weighted) noexcept

    @cython.locals(
        index=Py_ssize_t, row=int64_t, total=double, weights=double, weight=double, value=double
    )
    cpdef double mean(self, object read, list items, bint weighted) except? -1.0

    @cython.locals(index=Py_ssize_t, row=int64_t, total=double, labels=double)
    cpdef double balanced_accuracy(self) noexcept

    @cython.locals(index=Py_ssize_t, chance=double, ones=double, others=double)
    cdef double _mismatch(self, int64_t one, int64_t other) noexcept

    cdef double _error_rate(self) noexcept

    @cython.locals(spread=double)
    cpdef double mcc(self) noexcept

    cpdef double cohen_kappa(self) noexcept

@cython.final
cdef class LossSum:
    cdef readonly double whole, fraction

    @cython.locals(loss=double, steps=int64_t, whole=double, sign=double)
    cpdef void count(self, double probability, double weight) noexcept

    @cython.locals(carry=int)
    cpdef void add(self, double whole, double fraction) noexcept
