# Declarations only: threads.py is not compiled.
cdef extern from "pythread.h":
    unsigned long get_ident "PyThread_get_thread_ident"()
