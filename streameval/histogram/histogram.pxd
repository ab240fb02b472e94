cimport cython
from libc.stdint cimport int64_t, uint8_t

from streameval.histogram.bins cimport Bins, score_of
from streameval.histogram.rounding cimport Limits, Rounded, compact
from streameval.histogram.running_auc cimport RunningAuc
from streameval.histogram.tickets cimport Tickets
from streameval.metrics.cancellation cimport can_remove, is_cancelled

cdef int64_t _ROW_BYTES, _FEW_ROWS, _TICKET_COST

@cython.final
@cython.no_gc
cdef class ScoreHistogram:
    cdef readonly int64_t max_bins
    cdef int64_t _removable, _limit, _changes, _read_at
    cdef double _peak
    cdef bint _is_strict
    cdef Bins _bins
    cdef RunningAuc _running
    cdef object _reading
    cdef list _backlog

    @cython.locals(budget=int64_t)
    cdef int64_t _limit_for(self, int64_t rows, int64_t max_bins, int64_t dropped) noexcept
    cdef Bins _new_bins(self, int64_t max_bins, int64_t rows, list levels)
    cdef void _use(self, Bins bins, int64_t rows) noexcept
    cdef void _moved(self) noexcept
    cdef void _changed(self, int64_t samples) noexcept
    @cython.locals(row=int64_t)
    cpdef int add(self, int64_t side, double score, double weight) except -1
    cpdef bint add_many(self, object sides, object scores, object weights) except -1
    @cython.locals(done=Py_ssize_t)
    cdef _catch_up(self)
    @cython.locals(bins=Bins, tickets=Tickets, start=Py_ssize_t, done=Py_ssize_t)
    cdef Py_ssize_t _count(
        self, const uint8_t[::1] sides, const double[::1] scores, const double[::1] weights
    ) except -1
    cdef inline bint _is_followed(self) noexcept
    @cython.locals(bins=Bins)
    cdef Tickets _tickets_for(self, int64_t coming)
    @cython.locals(used=int64_t, expected=int64_t)
    cdef _make_room(self, int64_t coming)
    @cython.locals(bins=Bins, fresh=Bins, level=Rounded, rows=int64_t)
    cdef _compact(self)
    cdef Limits _crowd_limits(self) noexcept
    cdef inline bint _can_remove(self) noexcept
    cpdef bint can_remove(self) except -1
    @cython.locals(row=int64_t, samples=double, held=double)
    cdef inline int64_t _find(self, int64_t side, double score, double weight) except -1
    @cython.locals(row=int64_t)
    cdef int64_t samples_at(self, double score) noexcept
    cpdef bint holds(self, int64_t side, double score, double weight) except -1
    @cython.locals(row=int64_t)
    cpdef bint remove(self, int64_t side, double score, double weight) except -1
    @cython.locals(theirs=Bins)
    cpdef merge(self, ScoreHistogram other)
    @cython.locals(bins=Bins, count=int64_t, limit=int64_t)
    cpdef add_entries(self, bytearray entries, int64_t dropped, int64_t max_bins)
    @cython.locals(twin=ScoreHistogram)
    cpdef ScoreHistogram copy(self)
    cpdef Rounded rounded(self)
    @cython.locals(bins=Bins, row=int64_t)
    cpdef list exact_rows(self, int64_t side)
    cdef object _read(self, bint with_bounds)
    cdef inline RunningAuc _runner(self)
    @cython.locals(auc=double)
    cpdef double roc_auc(self) except? -1.0
    @cython.locals(precision=double)
    cpdef double average_precision(self) except? -1.0

cdef int64_t _capacity(int64_t rows, int64_t limit) except -1
