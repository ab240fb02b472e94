cimport cython
from libc.stdint cimport int32_t, int64_t

from streameval.accumulators.kernel.guard cimport Guard
from streameval.accumulators.kernel.log cimport Log

cdef bint _COMPILED
cdef int64_t _WORTH_REBUILDING
cdef double _DAY, _EARLIEST, _LATEST
cdef object _EPOCH, _PLAIN_EPOCH

cdef class Recent:
    cdef object __weakref__
    cdef readonly Log _log
    cdef readonly Guard _guard
    cdef int64_t _seen
    cdef public bint _stale

    @cython.final
    cdef bint _catch_up(self) except -1

    cdef bint _hide_old(self) except -1
    cdef void _show_new(self) except *

cdef class LastSamples(Recent):
    cdef readonly int64_t _size

    @cython.locals(stop=int64_t, row=int64_t)
    cdef bint _hide_old(self) except -1

    @cython.locals(row=int64_t)
    cdef void _show_new(self) except *

@cython.locals(seconds=double)
cdef double _seconds(object t) except? -1.0

cdef class LastPanes(Recent):
    cdef readonly double _span, _clock
    cdef readonly int64_t _count, _mask, _oldest
    cdef public int64_t _late
    cdef int64_t _oldest_shown, _first_folded
    cdef bint _can_hide
    cdef int64_t[::1] _panes
    cdef int32_t[::1] _heads, _links

    @cython.final
    cdef bint _try_update(
        self, object y_true, object y_pred, object w, double seconds, bint guarded
    ) except -1

    @cython.final
    @cython.locals(place=double, pane=int64_t)
    cdef int64_t _pane_at(self, double seconds) noexcept

    @cython.final
    @cython.locals(pane=int64_t)
    cdef void _place(self, int64_t row, double seconds) noexcept

    @cython.locals(first=int64_t, index=Py_ssize_t)
    cpdef _place_last(self, const double[:] seconds)

    @cython.locals(clock=double, index=Py_ssize_t)
    cpdef list _leaps(self, const double[:] seconds, const double[:] weights)

    @cython.locals(pane=int64_t, link=int64_t)
    cdef bint _hide_old(self) except -1

    @cython.locals(row=int64_t)
    cdef void _show_new(self) except *
