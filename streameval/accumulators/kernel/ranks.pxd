cimport cython
from libc.stdint cimport int32_t, int64_t

from streameval.accumulators.kernel.bins cimport Bins
from streameval.accumulators.kernel.pairs cimport Pairs
from streameval.metrics.sums cimport mean_precision

cdef double _NAN
cdef int64_t _WIDTH, _SLOTS, _UNUSED

cdef class Ranks(Pairs):
    cdef Bins bins
    cdef bint weighted
    cdef int64_t nodes, height, root
    cdef double won
    cdef double[2] peaks
    cdef double[32] steps
    cdef int64_t[::1] keys
    cdef double[::1] sums, fp, tp
    cdef int32_t[::1] children

    @cython.locals(index=int64_t, side=int64_t, samples=double, weight=double)
    cdef void _build(self) noexcept

    cpdef reserve(self)
    cdef bint follow(self, int64_t row, int64_t side, double weight) noexcept
    cpdef bint is_spent(self) noexcept
    cdef inline bint _is_worn(self) noexcept

    @cython.locals(total=double)
    cdef double total(self, int64_t side) noexcept

    cdef double pairs_won(self) noexcept

    @cython.locals(points=int64_t)
    cdef double average_precision(self) noexcept

    @cython.locals(slot=int64_t, its_fp=double, its_tp=double, before=double, after=double)
    cdef inline int64_t _flag(self, int64_t node, int64_t height, double fp, double tp, int64_t points) noexcept

    @cython.locals(below=double)
    cdef bint _take(self, int64_t key, int64_t side, double samples, double weight) noexcept

    @cython.locals(own=int64_t, other=int64_t, node=int64_t, below=double, _=int64_t, slot=int64_t)
    cdef inline double _add(self, int64_t key, int64_t side, double weight) noexcept

    @cython.locals(slot=int64_t, step=int64_t, first=int64_t)
    cdef inline int64_t _slot(self, int64_t node, int64_t key) noexcept

    @cython.locals(child=int64_t)
    cdef inline int64_t _child(self, int64_t node, int64_t slot) noexcept

    cdef inline bint _is_full(self, int64_t node) noexcept

    @cython.locals(index=int64_t)
    cdef inline void _raise_after(self, int64_t sums, int64_t slot, double weight) noexcept

    @cython.locals(index=int64_t)
    cdef inline void _open(self, int64_t node, int64_t slot, int64_t key) noexcept

    @cython.locals(node=int64_t, index=int64_t)
    cdef int64_t _new_node(self) noexcept

    @cython.locals(root=int64_t, side=int64_t)
    cdef void _grow(self) noexcept

    @cython.locals(left=int64_t, right=int64_t, index=int64_t, sums=int64_t, kept=double)
    cdef void _split(self, int64_t parent, int64_t slot) noexcept

cdef class RoundedRanks(Ranks):
    cdef Bins coarse, fine
    cdef double[2] fullest

    cpdef bint is_spent(self) noexcept

    @cython.locals(row=int64_t, held=double)
    cdef bint _take(self, int64_t key, int64_t side, double samples, double weight) noexcept

cdef Bins _counter(int64_t dropped, int64_t capacity)

@cython.locals(row=int64_t, _=int64_t)
cdef int64_t _count(Bins counter, int64_t key, int64_t side, double samples, double weight) noexcept
