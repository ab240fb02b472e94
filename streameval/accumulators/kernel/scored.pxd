cimport cython
from libc.stdint cimport int64_t

from streameval.accumulators.kernel cimport inputs
from streameval.accumulators.kernel.cells cimport Cells
from streameval.accumulators.kernel.classes cimport ClassTally
from streameval.accumulators.kernel.staging cimport Stage
from streameval.accumulators.kernel.tally cimport Tally
from streameval.metrics.classes cimport LossSum

ctypedef const double Score

cdef object _ARRAY
cdef double _NAN
cdef int64_t _SMALL_BATCH_CELLS

cdef class ScoredTally(ClassTally):
    cdef readonly list _tallies
    cdef readonly tuple _declared
    cdef readonly Cells _ranks
    cdef readonly LossSum _loss
    cdef readonly int64_t[::1] _mentions, _precedence
    cdef int64_t[::1] _named
    cdef double[::1] _scores
    cdef int64_t _loaded
    cdef Stage _waiting

    @cython.locals(
        allowed=int64_t, by_label=dict, row=list, has_true=bint, column=Py_ssize_t, place=int64_t
    )
    cdef inline bint _load(self, int64_t true, object y_pred) except -1

    cdef inline bint _load_one(self, int64_t place, double score, int64_t allowed) noexcept

    @cython.locals(
        top=double, score=double, other=double, own=int64_t, index=int64_t,
        turn=int64_t, its_turn=int64_t, first=int64_t, last=int64_t, ahead=int64_t,
    )
    cdef inline (int64_t, int64_t) _judge(self, int64_t true) noexcept

    @cython.locals(predicted=int64_t, rank=int64_t, at=int64_t)
    cdef inline int _stage(self, int64_t true, double weight) except -1

    @cython.locals(index=int64_t)
    cdef inline void _scatter(self, int64_t mentions, int64_t at) noexcept

    @cython.locals(weight=double, true=int64_t)
    cdef bint _try_update(self, object y_true, object y_pred, object w, bint guarded) except -1

    @cython.locals(
        width=Py_ssize_t, size=Py_ssize_t, scores=Score[:, :], faults=int64_t,
        row=Py_ssize_t, column=Py_ssize_t,
    )
    cpdef bint _try_small_batch(self, object y_true, object y_pred) except -1

    @cython.locals(
        true_places=int64_t[::1], places=int64_t[::1],
        row=Py_ssize_t, column=Py_ssize_t, weight=double,
    )
    cpdef _add_scored(
        self,
        tuple labels,
        const int64_t[:, :] trues,
        const int64_t[:, :] codes,
        const double[:, :] scores,
        const double[:] weights,
    )

    @cython.locals(place=int64_t, one=Tally)
    cpdef bint _is_exact(self) except -1

    @cython.locals(
        weight=double, true=int64_t, predicted=int64_t, rank=int64_t, index=int64_t, place=int64_t
    )
    cdef bint _try_revert(self, object y_true, object y_pred, object w) except -1

    @cython.locals(place=int64_t, one=Tally)
    cdef inline bint _remove_scores(self, int64_t true, double weight) except -1

    cdef bint _has_room(self) noexcept
    cdef inline double _weight(self) noexcept

    @cython.locals(place=int64_t, one=Tally)
    cdef inline bint _are_probabilities(self) except -1
