cimport cython

from streameval.accumulators.kernel.guard cimport Guard

cdef class Router:
    cdef object __weakref__
    cdef readonly Guard _guard
    cdef public dict _groups
    cdef public object _total

    @cython.final
    cdef object _group_of(self, object key)
