cimport cython
from libc cimport math

cdef double _NAN, _INFINITY, _EPSILON, _MOST_LOSS

@cython.locals(won=double, below=double, total=double, row=Py_ssize_t)
cpdef double share_won(const double[:] negatives, const double[:] positives) noexcept

@cython.locals(total=double, at=Py_ssize_t, positives=double)
cpdef double mean_precision(const double[::1] fp, const double[::1] tp, Py_ssize_t points) noexcept

@cython.locals(
    first=Py_ssize_t, row=Py_ssize_t, at=Py_ssize_t, is_cut=bint,
    top=double, probability=double, left=double, above=double,
)
cpdef void sum_between(
    const double[:] edges, const double[:] scores, const double[:] lows,
    const double[:] weights, const double[:] positives, double[:, ::1] sums,
) noexcept

cpdef double loss_of(double probability) noexcept
cpdef double loss_of_score(double score, bint is_logit) noexcept

@cython.locals(total=double, as_negative=double, as_positive=double, row=Py_ssize_t)
cpdef double total_loss(
    const double[:] scores, const double[:] negatives, const double[:] positives, bint are_logits
) noexcept
