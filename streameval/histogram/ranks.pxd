cimport cython
from libc.stdint cimport int32_t, int64_t

from streameval.histogram cimport layouts
from streameval.histogram.layouts cimport RowArray
from streameval.histogram.bins cimport Bins
from streameval.histogram.pairs cimport Tree
from streameval.histogram.rounding cimport Rounded, rounded
from streameval.metrics.cancellation cimport is_cancelled
from streameval.metrics.sums cimport mean_precision

cdef Py_ssize_t _SLOTS, _LAST, _KEPT
cdef int64_t _UNUSED
cdef double _MIN_CROWD

cdef int64_t _sums_at(int64_t node, int64_t side) noexcept

cdef class Ranks(Tree):
    cdef Bins _bins, _finer
    cdef int64_t _used, _height, _root, _dropped, _key_count, _most_keys
    cdef double _won
    cdef double[2] _peaks, _fullest
    cdef double[32] _steps
    cdef int64_t[::1] _keys
    cdef double[::1] _sums, _fp, _tp
    cdef int32_t[::1] _children

    @cython.locals(rows=RowArray, index=int64_t, side=int64_t)
    cdef void _build(self, bytearray entries, int64_t count) noexcept
    cdef inline bint _count_finer(self, int64_t key, double samples) noexcept
    @cython.locals(was_weighted=bint)
    cdef bint follow_move(self, Bins bins) noexcept
    @cython.locals(key=int64_t, half=int64_t)
    cdef bint follow(self, int64_t row, int64_t side, double weight) noexcept
    cdef bint is_current(self) noexcept
    @cython.locals(pairs=double)
    cdef inline bint _is_precise(self) noexcept
    cdef double total(self, int64_t side) noexcept
    cdef double pairs_won(self) noexcept
    @cython.locals(points=int64_t)
    cdef double average_precision(self) except? -1.0
    @cython.locals(negatives=int64_t, positives=int64_t, slot=int64_t, its_fp=double, its_tp=double)
    cdef int64_t _flag(self, int64_t node, int64_t height, double fp, double tp, int64_t points) noexcept
    @cython.locals(below=double, held=double)
    cdef inline void _take(self, int64_t key, int64_t half, int64_t side, double weight) noexcept
    @cython.locals(own=int64_t, other=int64_t, node=int64_t, below=double, _=int64_t, slot=int64_t)
    cdef inline (double, double) _add(self, int64_t key, int64_t side, double weight) noexcept
    @cython.locals(slot=int64_t, step=int64_t, first=int64_t)
    cdef inline int64_t _slot(self, int64_t node, int64_t key) noexcept
    cdef inline bint _is_full(self, int64_t node) noexcept
    @cython.locals(index=int64_t)
    cdef inline void _raise_after(self, int64_t sums, int64_t slot, double weight) noexcept
    @cython.locals(negatives=int64_t, positives=int64_t, index=int64_t)
    cdef inline void _open(self, int64_t node, int64_t slot, int64_t key) noexcept
    @cython.locals(node=int64_t, index=int64_t)
    cdef int64_t _new_node(self) noexcept
    @cython.locals(root=int64_t, side=int64_t)
    cdef void _grow(self) noexcept
    @cython.locals(
        left=int64_t, right=int64_t, index=int64_t, side=int64_t,
        above=int64_t, old=int64_t, new=int64_t, kept=double,
    )
    cdef void _split(self, int64_t parent, int64_t slot) noexcept
