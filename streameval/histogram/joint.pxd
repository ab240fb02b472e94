cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

cimport streameval.histogram.bins as bins
from streameval.metrics.cancellation cimport can_remove, is_cancelled

ctypedef const uint8_t Cell
ctypedef const double Number

cdef int64_t _KIND, _FIRST, _SECOND, _SAMPLES, _WEIGHT, _SQUARES, _STRATUM, _FIELDS
cdef int64_t _CUTS, _THINNED, _ROWS_EACH
cdef uint64_t _GOLDEN, _UNSIGNED

cdef uint64_t _mix(uint64_t value) noexcept
cdef int64_t _kind(int64_t cell, int64_t other) noexcept

@cython.final
@cython.no_gc
cdef class JointTable:
    cdef public int64_t budget
    cdef readonly bint is_thinned
    cdef double[2] _totals
    cdef double _peak
    cdef uint64_t _draws
    cdef int64_t _step, _used, _room
    cdef object _table
    cdef double[:, ::1] _rows, _cuts
    cdef int32_t[::1] _slots

    cdef inline int64_t _limit(self) noexcept
    @cython.locals(size=int64_t, rows=double[:, ::1])
    cdef _allocate(self, int64_t capacity)
    @cython.locals(across=int64_t, down=int64_t, step=int64_t)
    cdef inline int64_t _stratum(self, double first, double second) noexcept
    @cython.locals(code=uint64_t, last=int64_t, slot=int64_t, row=int64_t)
    cdef inline int64_t _slot(self, int64_t kind, double first, double second, int64_t stratum) noexcept
    cdef inline bint _is_full(self, int64_t row, int64_t side) noexcept
    @cython.locals(stratum=int64_t, slot=int64_t, row=int64_t, is_new=bint, chance=int64_t)
    cdef inline void _put(
        self, int64_t kind, double first, double second, double samples, double weight, double squares
    ) noexcept
    @cython.locals(limit=int64_t)
    cpdef int reserve(self) except -1
    @cython.locals(row_at=Number[:, ::1], row=Py_ssize_t)
    cdef bint _refill(self, object rows, int64_t capacity, int64_t step) except -1
    cdef inline void _put_row(self, const double[:, ::1] rows, Py_ssize_t row) noexcept
    @cython.locals(step=int64_t)
    cdef _thin(self, object rows)
    cpdef int add(self, int64_t cell, int64_t other, double first, double second, double weight) except -1
    @cython.locals(
        cell_at=Cell[::1], other_at=Cell[::1], first_at=Number[::1], second_at=Number[::1],
        weight_at=Number[::1], row=Py_ssize_t, weight=double,
    )
    cpdef add_many(self, object cells, object others, object firsts, object seconds, object weights)
    @cython.locals(row=int64_t, held=double)
    cpdef int64_t find(self, int64_t cell, int64_t other, double first, double second, double weight) noexcept
    @cython.locals(samples=double, held=double, squares=double)
    cpdef void remove(self, int64_t row, double weight) noexcept
    @cython.locals(row_at=Number[:, ::1], row=Py_ssize_t)
    cpdef merge(self, JointTable other)
    cpdef object rows(self)
