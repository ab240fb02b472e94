cimport cython
from libc.stdint cimport int64_t

from streameval.evaluators.protocol cimport Evaluator
from streameval.evaluators.state cimport State
from streameval.wrappers.log cimport Log, Tally

cdef double _EARLIEST, _LATEST
cdef int64_t _NEVER

cdef class WindowBase(State):
    cdef readonly Evaluator _template, _input
    cdef readonly Tally _tally
    cdef public bint _is_stale
    cdef object _view

    @cython.locals(is_atomic=bint)
    cdef _refresh(self, bint afresh)
    cdef bint _catch_up(self, bint is_atomic) except -1

cdef class LastSamples(WindowBase):
    cdef readonly Log _log
    cdef readonly Py_ssize_t _size

    cpdef _append(self, object values)
    cdef bint _catch_up(self, bint is_atomic) except -1

@cython.locals(seconds=double)
cdef double _seconds(object t) except? -1.0

cdef class LastPanes(WindowBase):
    cdef readonly double _span, _clock, _leeway
    cdef readonly int64_t _count, _oldest
    cdef public int64_t _late, _first_folded
    cdef readonly dict _logs
    cdef dict _grown
    cdef list _expired
    cdef int64_t _capacity, _logged, _last_pane
    cdef Log _last_log

    @cython.locals(pane=int64_t)
    cdef inline _take(self, tuple sample, double seconds)
    cpdef bint _has_room(self, int64_t samples) except -1
    cpdef _append(self, int64_t pane, object values)
    @cython.locals(place=double, pane=int64_t)
    cdef inline int64_t _pane_at(self, double seconds) noexcept
    @cython.locals(before=int64_t, is_near=bint)
    cpdef _advance(self, double seconds)
    cdef _expire(self, Log log)
    @cython.locals(log=Log)
    cdef bint _catch_up(self, bint is_atomic) except -1
