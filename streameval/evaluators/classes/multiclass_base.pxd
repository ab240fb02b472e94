cimport cython
from libc.stdint cimport int32_t, int64_t

from streameval.evaluators.binary.counts cimport BinaryCounts
from streameval.evaluators.classes.cells cimport Cells
from streameval.evaluators.classes.confidence cimport ConfidenceGaps
from streameval.evaluators.classes.staging cimport Stage
from streameval.evaluators.protocol cimport CompiledEvaluator
from streameval.histogram.histogram cimport ScoreHistogram
from streameval.inputs.classes cimport ScoreChecker
from streameval.metrics.cancellation cimport is_cancelled
from streameval.metrics.sums cimport loss_of_score
from streameval.metrics.softmax cimport log_odds

ctypedef const int32_t Code
ctypedef const double Number

cdef int64_t _UNRANKED, _FIRST, _FN
cdef double _STEPS, _STEP, _MOST_SUM, _INFINITY

@cython.final
cdef class LossSum:
    cdef readonly double whole, fraction

    @cython.locals(loss=double, steps=int64_t, units=int64_t, whole=double, sign=double)
    cdef void count(self, double score, bint is_logit, double weight) noexcept
    @cython.locals(carry=int)
    cpdef void add(self, double whole, double fraction) noexcept

cdef class MulticlassBase(CompiledEvaluator):
    cdef readonly ScoreChecker _classes
    cdef readonly Cells _cells, _ranks
    cdef readonly LossSum _loss
    cdef readonly ConfidenceGaps _gaps
    cdef readonly int64_t[::1] _mentions
    cdef public object _max_bins
    cdef public int64_t _removable
    cdef public bint _is_exact, _is_said
    cdef readonly bint _logits
    cdef public int64_t _overfull
    cdef Stage _stage
    cdef object _order
    cdef int64_t[::1] _turns, _by_turn, _places, _all_places
    cdef double[::1] _scores, _kept, _unscored
    cdef int64_t _loaded
    cdef double _top_kept

    cpdef _fit_classes(self)
    cdef inline _flush(self)
    @cython.locals(is_sound=bint)
    cdef inline _change_stage(self, int64_t coming)
    @cython.locals(classes=int64_t)
    cdef inline _reserve(self, int64_t samples, bint is_weighted)
    @cython.locals(place=int64_t)
    cdef inline bint _load(self, dict scores) except -1
    cdef inline void _convert(self) noexcept
    @cython.locals(total=double, index=int64_t)
    cdef inline bint _is_overfull(self) noexcept
    @cython.locals(
        top=double, score=double, other=double, own=int64_t, index=int64_t,
        turn=int64_t, its_turn=int64_t, first=int64_t, last=int64_t, ahead=int64_t,
    )
    cdef inline (int64_t, int64_t, double) _rank(self, int64_t true) noexcept
    @cython.locals(predicted=int64_t, rank=int64_t, score=double, index=int64_t, size=int64_t)
    cdef inline int _add_loaded(self, int64_t true, double weight) except -1
    @cython.locals(true=int64_t)
    cpdef add_sample(self, object y_true, object y_pred, double w)
    @cython.locals(predicted=int64_t, score=double)
    cdef inline (int64_t, double) _outcome(self, int64_t true) noexcept
    @cython.locals(
        trues=Code[::1], places=Code[::1], codes=Code[:, ::1], scores=Number[:, ::1],
        weights=Number[::1], width=Py_ssize_t, row=Py_ssize_t, column=Py_ssize_t,
    )
    cdef _load_rows(self, object batch, double[:, ::1] found)
    @cython.locals(
        by_place=list, scores=list, counts=BinaryCounts, is_held=bint,
        true=int64_t, predicted=int64_t, rank=int64_t, index=int64_t, place=int64_t,
    )
    cdef list _find(self, object y_true, object y_pred, double w)
    @cython.locals(
        by_place=list, counts=BinaryCounts, score=double, blank=double, n=int64_t, scored=int64_t,
        true=int64_t, predicted=int64_t, rank=int64_t, index=int64_t, place=int64_t,
    )
    cpdef remove_sample(self, object y_true, object y_pred, double w)
    cdef _recount_loss(self)
    cpdef bint _has_class(self, int64_t place) except -1
