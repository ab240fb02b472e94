import streameval as se


def evaluated(labels, scores, w=None, **settings):
    ev = se.BinaryEvaluator(**settings)
    ev.update_many(labels, scores, w)
    return ev
