cimport cython

from streameval.evaluators.guard cimport Guard

cdef class State:
    cdef object __weakref__
    cdef readonly Guard guard
    cdef public bint is_atomic, has_shrunk

    @cython.locals(is_sound=bint)
    cpdef _apply(self, object step, tuple arguments, bint atomic)
