cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from streameval.metrics.classes cimport ClassCounts

cdef int64_t _WIDTH, _CLASS_CELLS, _KEY_BITS, _KEY_MASK
cdef uint64_t _GOLDEN, _WORD

@cython.final
cdef class Cells:
    cdef readonly ClassCounts counts
    cdef double[::1] slots
    cdef double slack
    cdef int64_t side_bits, shift, last_slot, used, limit
    cdef bint is_whole

    cpdef fit(self, int64_t classes)

    @cython.locals(index=Py_ssize_t, held=int64_t)
    cdef int64_t _held(self) noexcept

    @cython.locals(
        old=double[::1], bits=int64_t, index=Py_ssize_t, key=int64_t, slot=int64_t, cell=int64_t
    )
    cdef _move(self, int64_t cells)

    @cython.locals(key=int64_t, slot=int64_t)
    cdef inline int64_t _slot(self, int64_t true, int64_t predicted) noexcept

    cdef make_room(self, int64_t coming)
    cdef bint has_room(self) noexcept

    cdef int add(
        self, int64_t true, int64_t predicted, double samples, double weight, double square
    ) except -1

    @cython.locals(slot=int64_t)
    cdef inline void put(
        self, int64_t true, int64_t predicted, double samples, double weight, double square
    ) noexcept

    @cython.locals(wrong=int64_t)
    cdef inline void _count(self, int64_t true, int64_t predicted, double samples, double weight) noexcept

    cdef inline void _tally(self, int64_t at, double samples, double weight) noexcept

    @cython.locals(slot=int64_t, left=double)
    cdef bint holds(self, int64_t true, int64_t predicted, double weight) noexcept

    @cython.locals(
        slot=int64_t, samples=double, left=double, square=double, wrong=int64_t, worn=bint
    )
    cdef void remove(self, int64_t true, int64_t predicted, double weight) noexcept

    cdef bint _is_worn(self, int64_t at, double removed) noexcept

    @cython.locals(index=Py_ssize_t, slot=int64_t, key=int64_t)
    cdef void _recount(self) noexcept

    @cython.locals(index=Py_ssize_t)
    cpdef add_entries(
        self, const int64_t[:] trues, const int64_t[:] predictions, const double[:, :] mass
    )

    cdef _reserve(self, int64_t cells)

    @cython.locals(filled=int64_t, row=Py_ssize_t, column=Py_ssize_t, count=int32_t)
    cdef add_matrix(self, int64_t[::1] trues, int64_t[::1] predictions, int32_t[:, ::1] counts)
