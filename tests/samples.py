import pytest

import streameval as se

compiled_only = pytest.mark.skipif(not se.COMPILED, reason="too slow uncompiled")


def evaluated(labels, scores, w=None, **settings):
    ev = se.BinaryEvaluator(**settings)
    ev.update_many(labels, scores, w)
    return ev
