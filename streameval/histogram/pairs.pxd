cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from streameval.histogram cimport layouts
from streameval.histogram.bins cimport Bins
from streameval.histogram.layouts cimport NodeArray
from streameval.histogram.rounding cimport is_crowd, joining_size

cdef int64_t _MAX_DROPPED, _MAGNITUDE, _NEAR
cdef double _INF, _MIN_CROWD

@cython.locals(reach=int64_t)
cdef bint _covers(int64_t middle, int64_t key) noexcept
@cython.locals(differing=int64_t, step=int64_t)
cdef int64_t _common(int64_t key, int64_t other) noexcept

cdef class Tree:
    cdef bint follow_move(self, Bins bins) noexcept
    cdef bint follow(self, int64_t row, int64_t side, double weight) noexcept
    cdef bint is_current(self) noexcept
    cdef double total(self, int64_t side) noexcept
    cdef double pairs_won(self) noexcept
    cdef double average_precision(self) except? -1.0

cdef class PairTree(Tree):
    cdef Bins _bins
    cdef bytearray _node_bytes
    cdef NodeArray _nodes
    cdef int64_t _count, _root, _crowds, _bins_now, _dropped
    cdef int32_t[::1] _node_of, _crowded, _fingers
    cdef uint8_t[::1] _sizes
    cdef double[2] _recheck
    cdef int64_t[64] _splits

    @cython.locals(row=int64_t)
    cdef void _build(self) noexcept
    cdef double total(self, int64_t side) noexcept
    cdef double pairs_won(self) noexcept
    @cython.locals(node=int64_t)
    cdef bint follow(self, int64_t row, int64_t side, double weight) noexcept
    cdef inline bint _is_overfull(self) noexcept
    cdef inline void _drop_bit(self) noexcept
    cdef inline int64_t _new_node(self, int64_t key) noexcept
    cdef inline void _attach(self, int64_t child, int64_t parent) noexcept
    @cython.locals(
        nodes=NodeArray, key=int64_t, finger=int64_t, parent=int64_t, node=int64_t,
        fork=int64_t,
    )
    cdef int64_t _insert(self, int64_t row) noexcept
    cdef inline void _count_split(self, int64_t node) noexcept
    cdef inline void _climb(self, int64_t node) noexcept
    cdef inline bint _in_bin(self, int64_t node) noexcept
    cdef inline bint _is_outermost(self, int64_t node) noexcept
    @cython.locals(hand=int64_t)
    cdef void _recompute_children(self, int64_t node) noexcept
    cdef void _recompute_all(self, int64_t node) noexcept
    @cython.locals(
        nodes=NodeArray, left=int64_t, right=int64_t, exact=int64_t,
        negative=double, positive=double, above=double, below=double, won=double,
    )
    cdef inline void _combine(self, int64_t node) noexcept
    @cython.locals(
        nodes=NodeArray, coarse=int64_t, side=int64_t,
        known=double, pairs=double, finer=double, weight=double, is_thin=bint, is_even=bint,
    )
    cdef void _recompute_bin(self, int64_t node) noexcept
    @cython.locals(nodes=NodeArray, left=int64_t, right=int64_t, exact=int64_t, under=double)
    cdef inline double _finer_samples(self, int64_t node, int64_t side) noexcept
    @cython.locals(side=int64_t, samples=double, weight=double)
    cdef inline bint _watch_crowd(self, int64_t node) noexcept
    @cython.locals(count=int64_t, index=int64_t, node=int64_t)
    cdef void _review_crowds(self) noexcept
