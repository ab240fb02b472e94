cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from streameval.accumulators.kernel.rounding cimport Rounding, Word

cdef int64_t _WIDTH, _MAGNITUDE
cdef uint64_t _GOLDEN, _WORD

cdef class Bins(Rounding):
    cdef public int32_t[53] levels
    cdef public int64_t held, used, room
    cdef int32_t[::1] slots, recent
    cdef int64_t shift, last_slot, last_guess

    cdef _borrow(self, Bins empty)
    cdef bint is_exact(self) noexcept

    @cython.locals(index=int64_t, row=int64_t)
    cpdef reserve(self, object capacity)

    @cython.locals(word=Word, bits=int64_t)
    cdef inline int64_t _bits(self, double value) noexcept

    @cython.locals(bits=int64_t, sign=int64_t)
    cdef inline int64_t _key(self, double score) noexcept

    cdef int64_t key_of(self, double score) noexcept

    @cython.locals(mixed=uint64_t, slot=int64_t, row=int64_t)
    cdef inline int64_t _slot(self, int64_t key, int64_t half) noexcept

    @cython.locals(slot=int64_t, row=int64_t)
    cdef inline int64_t _row(self, int64_t key, int64_t half) noexcept

    @cython.locals(level=int64_t, middle=int64_t, half=int64_t, row=int64_t)
    cdef inline (int64_t, int64_t) _row_for(self, int64_t key) noexcept

    @cython.locals(bits=int64_t, place=int64_t)
    cdef inline int64_t _guess(self, double score, int64_t dropped) noexcept

    @cython.locals(sink=int64_t, index=Py_ssize_t)
    cdef void warm(self, int64_t coming) noexcept

    cdef int64_t add(self, int64_t side, double score, double weight) noexcept

    @cython.locals(index=Py_ssize_t, weight=double)
    cpdef Py_ssize_t add_many(
        self, const uint8_t[:] sides, const double[:] scores, const double[:] weights, Py_ssize_t start
    ) noexcept

    @cython.locals(key=int64_t, row=int64_t, half=int64_t, samples=double, held=double, total=double)
    cdef inline int64_t _add(self, int64_t side, double score, double weight) noexcept

    @cython.locals(half=int64_t, reach=uint64_t)
    cdef inline bint _takes(self, int64_t row, int64_t key) noexcept

    @cython.locals(level=int64_t, row=int64_t, guessed=int64_t)
    cdef int64_t look_up(self, double score, int64_t key) noexcept

    cdef inline int64_t _held_row(self, int64_t row) noexcept

    @cython.locals(row=int64_t, samples=double, left=double)
    cdef int64_t find(self, int64_t side, double score, double weight, double slack) noexcept

    cdef void remove(self, int64_t row, int64_t side, double weight) noexcept

    @cython.locals(index=Py_ssize_t, row=int64_t, cell=int64_t)
    cpdef add_entries(self, const int64_t[:] keys, const int64_t[:] halves, const double[:, :] mass)

    @cython.locals(index=int64_t, row=int64_t, _=int64_t, half=int64_t)
    cpdef guess_ahead(self, int64_t first, int64_t dropped)

    cpdef mark_crowded(self, int64_t key, int64_t half)
