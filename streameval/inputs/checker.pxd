cimport cython

from streameval.inputs.scalars cimport short_list

cdef class Checker:
    cpdef tuple known_sample(self, object y_true, object y_pred, object w)
    @cython.locals(labels=list, predictions=list, weights=list, row=Py_ssize_t)
    cpdef list known_samples(self, object y_true, object y_pred, object w)
    cpdef learn_sample(self, object y_true, object y_pred)
    cpdef Py_ssize_t width(self) except -1
