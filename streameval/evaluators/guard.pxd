cimport cython

from streameval.evaluators cimport threads

cdef bint _COMPILED

@cython.final
cdef class _Process:
    cdef int changes, forks
    cdef list in_python
    cdef unsigned long forker, survivor

cdef _Process _process

@cython.final
@cython.no_gc
cdef class Guard:
    cdef unsigned long _owner
    cdef int _depth, _forks, _changes
    cdef char _is_wanted, _holds_signals, _in_python, _is_broken

    @cython.locals(me=cython.ulong)
    cdef int enter(self) except -1
    cdef bint _can_enter(self, unsigned long me) noexcept
    cdef int exit(self) except -1
    cdef int _hand_over(self) except -1
    cpdef int hold_signals(self) except -1
    cpdef int begin(self, bint is_atomic) except -1
    cdef _wait_for_fork(self)
    cpdef int end(self, bint is_sound) except -1
    cpdef bint is_changing(self) noexcept

@cython.final
cdef class Change:
    cdef Guard _guard
    cdef bint _is_atomic
