# Declarations only: layouts.py is not compiled.
from libc.stdint cimport int32_t, int64_t

cdef union Word:
    double value
    int64_t bits

cdef struct Row:
    int64_t key, half
    double samples[2]
    double weights[2]

cdef struct Ticket:
    double low, high
    int32_t left[2]

cdef struct Node:
    double weights[2]
    double won
    int32_t parent
    int32_t children[2]
    int32_t exact
    int64_t key
    float samples[2]
    int32_t coarse, is_listed

ctypedef Row* RowArray
ctypedef Ticket* TicketArray
ctypedef Node* NodeArray

cdef extern from "Python.h":
    Word* words "(void *)PyByteArray_AS_STRING"(object data)
    Row* rows "(void *)PyByteArray_AS_STRING"(object data)
    Ticket* tickets "(void *)PyByteArray_AS_STRING"(object data)
    Node* nodes "(void *)PyByteArray_AS_STRING"(object data)
    int32_t* int32s "(void *)PyByteArray_AS_STRING"(object data)
