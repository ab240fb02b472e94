cimport cython
from libc.stdint cimport int32_t, int64_t

from streameval.evaluators.binary.counts cimport BinaryCounts

cdef int64_t _FEW, _MOST_CELLS, _MOST_SAMPLES

@cython.final
cdef class Stage:
    cdef list _by_place
    cdef tuple _arrays
    cdef double[:, ::1] _block
    cdef int32_t[::1] _trues
    cdef double[::1] _weights
    cdef int64_t _waiting
    cdef bint _is_weighted

    cdef _allocate(self, int64_t samples, int64_t places)
    cdef int64_t places(self) noexcept
    cdef bint is_waiting(self) noexcept
    cpdef list counted(self)
    cdef extend(self, int64_t places)
    @cython.locals(places=int64_t, size=int64_t, wanted=int64_t)
    cdef reserve(self, int64_t samples)
    cdef trim(self)
    cdef int open(self, int64_t true, double weight) except -1
    @cython.locals(index=int64_t)
    cdef void put(self, int64_t[::1] places, double[::1] scores, int64_t count) noexcept
    @cython.locals(waiting=int64_t, place=int64_t, at=int64_t, counts=BinaryCounts)
    cdef flush(self)
    @cython.locals(place=int64_t, counts=BinaryCounts, is_free=bint)
    cdef _count_by_batch(self, int64_t waiting)
