cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from streameval.histogram cimport layouts
from streameval.histogram.bins cimport Bins, place_of, score_of
from streameval.histogram.layouts cimport TicketArray

@cython.final
cdef class Tickets:
    cdef Bins _bins
    cdef bytearray _ticket_bytes, _row_bytes, _issued_bytes
    cdef TicketArray _tickets
    cdef int32_t* _rows
    cdef int32_t* _issued

    @cython.locals(
        tickets=TicketArray, places=int32_t[256], first=Py_ssize_t, stop=Py_ssize_t,
        positives=int64_t, index=Py_ssize_t, side=int64_t, score=double, place=int64_t,
    )
    cdef Py_ssize_t add_many(
        self, const uint8_t[::1] sides, const double[::1] scores, Py_ssize_t start
    ) noexcept
    @cython.locals(
        key=int64_t, reach=int64_t, low=double, high=double, dropped=int64_t, last=int64_t,
        side=int64_t, spare=int64_t,
    )
    cdef void _issue(self, int64_t place, int64_t row) noexcept
    @cython.locals(side=int64_t, taken=int64_t)
    cdef inline void _settle(self, int64_t place) noexcept
    @cython.locals(place=int64_t)
    cdef Py_ssize_t _finish(self, Py_ssize_t done) noexcept
