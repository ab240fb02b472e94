cimport cython
from libc.stdint cimport int64_t

from streameval.histogram.bins cimport Bins
from streameval.histogram.pairs cimport PairTree, Tree
from streameval.histogram.ranks cimport Ranks

cdef double _NAN, _FEWEST_PAIRS

@cython.final
@cython.no_gc
cdef class RunningAuc:
    cdef Tree _tree
    cdef int64_t _unread
    cdef bint _has_removals

    cdef inline bint _is_read_often(self, Bins bins) noexcept
    cdef bint is_following(self) noexcept
    cdef void follow(self, Bins bins, int64_t row, int64_t side, double weight) noexcept
    cdef void drop(self, int64_t changes) noexcept
    cdef void follow_move(self, Bins bins) noexcept
    @cython.locals(pays=bint)
    cdef inline Tree _read(self, Bins bins)
    @cython.locals(tree=Tree)
    cdef Tree _new_tree(self, Bins bins)
    @cython.locals(tree=Tree, pairs=double)
    cdef double roc_auc(self, Bins bins) except? -1.0
    @cython.locals(tree=Tree)
    cdef double average_precision(self, Bins bins) except? -1.0
