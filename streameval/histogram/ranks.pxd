cimport cython
from libc.stdint cimport int32_t, int64_t

from streameval.histogram.bins cimport Bins
from streameval.histogram.pairs cimport Tree
from streameval.histogram.rounding cimport is_crowd
from streameval.metrics.cancellation cimport is_cancelled
from streameval.metrics.sums cimport mean_precision

cdef Py_ssize_t _SLOTS, _LAST, _KEPT
cdef int64_t _UNUSED

cdef int64_t _sums_at(int64_t node, int64_t side) noexcept

cdef class Ranks(Tree):
    cdef Bins _bins
    cdef int64_t _used, _height, _root
    cdef double _won
    cdef double[2] _peaks
    cdef double[32] _steps
    cdef int64_t[::1] _keys
    cdef double[::1] _sums, _fp, _tp
    cdef int32_t[::1] _children

    @cython.locals(row=int64_t, side=int64_t, samples=double, weight=double)
    cdef void _build(self) noexcept
    cdef bint follow(self, int64_t row, int64_t side, double weight) noexcept
    cdef bint is_current(self) noexcept
    @cython.locals(pairs=double)
    cdef inline bint _is_precise(self) noexcept
    cdef double total(self, int64_t side) noexcept
    cdef double pairs_won(self) noexcept
    @cython.locals(points=int64_t)
    cdef double average_precision(self) noexcept
    @cython.locals(negatives=int64_t, positives=int64_t, slot=int64_t, its_fp=double, its_tp=double)
    cdef int64_t _flag(self, int64_t node, int64_t height, double fp, double tp, int64_t points) noexcept
    cdef bint _take(self, int64_t key, int64_t side, double samples, double weight) noexcept
    @cython.locals(below=double)
    cdef inline void _weigh(self, int64_t key, int64_t side, double weight) noexcept
    @cython.locals(other=int64_t, node=int64_t, below=double, _=int64_t, slot=int64_t)
    cdef inline double _add(self, int64_t key, int64_t side, double weight) noexcept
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

cdef class RoundedRanks(Ranks):
    cdef Bins _coarse, _fine
    cdef double[2] _fullest
    cdef bint _is_complete

    cdef bint is_current(self) noexcept
    @cython.locals(row=int64_t, held=double)
    cdef bint _take(self, int64_t key, int64_t side, double samples, double weight) noexcept
