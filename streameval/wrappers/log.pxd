cimport cython

from streameval.evaluators.protocol cimport Evaluator
from streameval.metrics.cancellation cimport is_cancelled

cdef Py_ssize_t _SPARE, _MANY

@cython.final
cdef class Tally:
    cdef readonly Evaluator evaluator
    cdef Py_ssize_t _held, _removed
    cdef double _squares, _heaviest
    cdef bint _is_exact

    cpdef clear(self)
    cdef void note(self, Py_ssize_t samples, double weight) noexcept
    cdef bint is_precise(self) noexcept

@cython.final
cdef class Log:
    cdef list _values
    cdef Py_ssize_t _first, _first_shown, _shown

    cpdef Py_ssize_t size(self) noexcept
    cpdef extend(self, object values)
    @cython.locals(is_read=bint, gone=Py_ssize_t)
    cpdef bint keep_last(self, Py_ssize_t samples) except -1
    cdef tuple _columns(self, Py_ssize_t start, Py_ssize_t stop)
    @cython.locals(values=list, at=Py_ssize_t)
    cdef _add(self, Evaluator evaluator, Py_ssize_t start, Py_ssize_t stop, bint is_atomic)
    cdef bint leave(self) except -1
    cpdef restart(self)
    @cython.locals(start=Py_ssize_t, stop=Py_ssize_t, at=Py_ssize_t, values=list, evaluator=Evaluator)
    cdef bint hide_old(self, Tally tally) except -1
    @cython.locals(stop=Py_ssize_t, at=Py_ssize_t)
    cdef show_new(self, Tally tally, bint is_atomic)
