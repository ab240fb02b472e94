cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t

from streameval.accumulators.kernel.bins cimport Bins
from streameval.accumulators.kernel.pairs cimport Pairs
from streameval.accumulators.kernel.ranks cimport Ranks

cdef int32_t _WIDTH, _LONGEST_CHAIN
cdef uint64_t _GOLDEN, _WORD

cdef class TiedRanks(Pairs):
    cdef Bins bins
    cdef Ranks ranks
    cdef int64_t most, shift, dropped, bins_now
    cdef bint spent
    cdef double change
    cdef double[4] mass
    cdef double[64] changes
    cdef int64_t[64] joins
    cdef int32_t[::1] heads, links
    cdef int8_t[::1] alone

    @cython.locals(index=int64_t, row=int64_t)
    cpdef reserve(self)

    cdef bint follow(self, int64_t row, int64_t side, double weight) noexcept
    cpdef bint is_spent(self) noexcept

    @cython.locals(total=double)
    cdef double total(self, int64_t side) noexcept

    @cython.locals(won=double)
    cdef double pairs_won(self) noexcept

    @cython.locals(
        key=int64_t, middle=int64_t, _=int64_t, head=int64_t, cell=int64_t, nearest=int64_t, length=int64_t,
        other=int32_t, its_key=int64_t, size=int64_t, gain=double, change=double,
    )
    cdef inline void _join(self, int32_t row, double negative, double positive) noexcept

    cdef inline bint _may_be_crowded(self) noexcept
    cdef inline void _count_row(self, int64_t nearest) noexcept
