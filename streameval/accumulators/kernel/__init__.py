"""The work done for each sample.

These modules are ordinary Python. The build compiles them with Cython, taking C types from the
``.pxd`` file beside each; with no C compiler they run as they are.
"""
