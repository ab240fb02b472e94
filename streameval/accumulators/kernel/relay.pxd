cimport cython

from streameval.accumulators.kernel.tally cimport Tally

cdef bint _COMPILED
cdef tuple _INTS

cdef class Relay:
    cdef readonly Tally _tally
    cdef readonly object _read, _positive
    cdef readonly dict _sides
    cdef object _key
    cdef bint _takes_labels

    @cython.final
    cdef object _side(self, object label)

    @cython.final
    cdef object _score(self, object y_pred)
