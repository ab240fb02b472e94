cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from streameval.metrics.cancellation cimport can_remove, is_cancelled
from streameval.metrics.classes cimport ClassCounts
from streameval.metrics.counts cimport f_score

ctypedef const int32_t Code
ctypedef const double Weight

cdef int64_t _HITS, _MISSES, _FALSE_ALARMS, _KEY_BITS, _KEY_MASK
cdef uint64_t _GOLDEN, _UNSIGNED

@cython.final
cdef class Cells:
    cdef int64_t[::1] _keys
    cdef double[::1] _samples, _weights, _squares
    cdef double[:, ::1] _class_samples, _class_weights
    cdef int64_t _side_bits, _shift, _used, _limit
    cdef bint _is_weighted, _is_dense
    cdef double _peak
    cdef public bint is_strict
    cdef ClassCounts _counts
    cdef object _order

    cpdef int64_t n(self) noexcept
    cpdef double weight(self) noexcept
    cpdef object accuracy(self)
    @cython.locals(samples=double, outcome=int64_t)
    cpdef double samples_with(self, int64_t place) noexcept
    cpdef ClassCounts counts(self, object order)
    @cython.locals(side_bits=int64_t, held=int64_t)
    cpdef int reserve(self, int64_t classes, int64_t cells, bint is_weighted) except -1
    @cython.locals(slot=Py_ssize_t, held=int64_t)
    cdef int64_t _held(self) noexcept
    @cython.locals(bits=int64_t, size=int64_t, is_dense=bint)
    cdef _move(self, int64_t cells, int64_t side_bits, bint is_weighted)
    @cython.locals(key=int64_t, slot=int64_t)
    cdef inline int64_t _slot(self, int64_t true, int64_t predicted) noexcept
    @cython.locals(slot=int64_t)
    cdef inline void _put(
        self, int64_t true, int64_t predicted, double samples, double weight, double square
    ) noexcept
    @cython.locals(is_wrong=int64_t)
    cdef inline void _count(self, int64_t true, int64_t predicted, double samples, double weight) noexcept
    cdef void add(self, int64_t true, int64_t predicted, double weight) noexcept
    @cython.locals(
        row_of=Code[::1], column_of=Code[::1], true_at=Code[::1], predicted_at=Code[::1],
        weight_at=Weight[::1], index=Py_ssize_t, true=int64_t, predicted=int64_t,
    )
    cdef add_many(self, object rows, object trues, object columns, object predictions, object weights)
    cdef trim(self)
    @cython.locals(slot=int64_t, samples=double)
    cdef bint holds(self, int64_t true, int64_t predicted, double weight) noexcept
    @cython.locals(slot=int64_t, is_wrong=int64_t, samples=double, left=double, needs_recount=bint)
    cdef void remove(self, int64_t true, int64_t predicted, double weight) noexcept
    cdef bint _settle(self, int64_t place, int64_t outcome, double removed) noexcept
    @cython.locals(place=Py_ssize_t, outcome=Py_ssize_t, slot=Py_ssize_t, true=int64_t, predicted=int64_t)
    cdef void _recount(self) noexcept
    cdef inline (int64_t, int64_t) _classes_at(self, int64_t slot) noexcept
    @cython.locals(
        class_at=int64_t[:, ::1], mass_at=double[:, ::1], at=Py_ssize_t, slot=Py_ssize_t, held=int64_t
    )
    cpdef tuple entries(self)
    @cython.locals(
        number_of=int64_t[::1], bits=int64_t[::1], weights=double[::1],
        slot=Py_ssize_t, true=int64_t, predicted=int64_t, row=int64_t, column=int64_t, at=int64_t,
    )
    cpdef object matrix(self, object numbers, int64_t size)
    @cython.locals(at=Py_ssize_t)
    cdef void _add_entries(
        self, const int64_t[:] trues, const int64_t[:] predictions, const double[:, :] mass,
        bint are_new,
    ) noexcept
