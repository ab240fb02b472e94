cimport cython
from libc.stdint cimport int64_t

from streameval.accumulators.kernel.tally cimport Tally

cdef int64_t _FEW, _MOST_CELLS, _MOST_SAMPLES

@cython.final
cdef class Stage:
    cdef list tallies
    cdef double[::1] block
    cdef int64_t staged, stride

    cdef reshape(self, int64_t samples)
    cdef int64_t most_samples(self) except -1
    cdef int64_t open(self, int64_t true, double weight) except -1

    @cython.locals(staged=int64_t)
    cdef flush(self)

    @cython.locals(trues=int64_t, weights=int64_t, place=int64_t, at=int64_t, score=double, one=Tally)
    cdef _count_few(self, int64_t staged, int64_t places)
