cdef object _ARRAY

cpdef object ratio(object part, object whole)
cpdef object f_score(object tp, object fp, object fn, double recall_share)
