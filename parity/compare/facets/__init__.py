"""The parts of behaviour that are compared, one file each. `shared/facet.py` says what such a file holds.

Throughout the comparison, `ours` is the reference's value and `theirs` is the candidate's. In a pair of
indexes, `i` is the reference's and `j` is the candidate's.
"""
