cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from streameval.accumulators.kernel.bins cimport Bins

cdef int64_t _WIDTH, _MAGNITUDE
cdef double _NAN, _INF, _MIN_CROWD

@cython.locals(reach=int64_t)
cdef bint _covers(int64_t middle, int64_t key) noexcept

cdef class Pairs:
    cdef bint follow(self, int64_t row, int64_t side, double weight) noexcept
    cpdef bint is_spent(self) noexcept
    cdef double total(self, int64_t side) noexcept
    cdef double pairs_won(self) noexcept
    cdef double average_precision(self) noexcept
    cpdef reserve(self)

cdef class PairTree(Pairs):
    cdef Bins bins
    cdef list storage
    cdef int64_t crowds, bins_now, dropped, nodes, root
    cdef double[::1] sums
    cdef float[::1] samples
    cdef int64_t[::1] keys
    cdef int32_t[::1] links, node_of, crowded, fingers
    cdef uint8_t[::1] sizes
    cdef double[2] recheck
    cdef int64_t[64] splits

    cpdef reserve(self)

    @cython.locals(index=int64_t)
    cdef inline void _build(self) noexcept

    @cython.locals(total=double)
    cdef double total(self, int64_t side) noexcept

    @cython.locals(won=double)
    cdef double pairs_won(self) noexcept

    @cython.locals(node=int64_t, index=int64_t)
    cdef bint follow(self, int64_t row, int64_t side, double weight) noexcept

    cdef inline bint _overfull(self) noexcept
    cdef inline void _drop_bit(self) noexcept
    cdef inline int64_t _new_node(self, int64_t key) noexcept
    cdef inline void _attach(self, int64_t child, int64_t parent) noexcept

    @cython.locals(differing=int64_t, step=int64_t)
    cdef inline int64_t _common(self, int64_t key, int64_t other) noexcept

    @cython.locals(
        row=int64_t, key=int64_t, finger=int64_t, parent=int64_t, node=int64_t, fork=int64_t
    )
    cdef inline int64_t _insert(self, int64_t index) noexcept

    cdef inline void _count_split(self, int64_t node) noexcept
    cdef inline void _climb(self, int64_t node) noexcept
    cdef inline bint _in_bin(self, int64_t node) noexcept

    @cython.locals(link=int64_t)
    cdef inline void _recompute_children(self, int64_t node) noexcept

    cdef inline void _recompute_all(self, int64_t node) noexcept

    @cython.locals(
        left=int64_t, right=int64_t, exact=int64_t,
        negative=double, positive=double, above=double, below=double, won=double,
    )
    cdef inline void _combine(self, int64_t node) noexcept

    @cython.locals(
        left=int64_t, right=int64_t, exact=int64_t, coarse=int64_t, side=int64_t,
        known=double, pairs=double, finer=double, weight=double, thin=bint,
    )
    cdef inline void _recompute_bin(self, int64_t node) noexcept

    @cython.locals(under=double, own=double)
    cdef inline double _finer(self, int64_t left, int64_t right, int64_t exact, int64_t side) noexcept

    cdef inline bint _is_outermost(self, int64_t node) noexcept

    @cython.locals(side=int64_t, ends=double)
    cdef inline bint _watch_crowd(self, int64_t node) noexcept

    @cython.locals(count=int64_t, index=int64_t, node=int64_t)
    cdef inline void _review_crowds(self) noexcept
