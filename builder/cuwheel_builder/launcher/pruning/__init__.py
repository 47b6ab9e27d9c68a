"""Leave out those of torch's headers that a unit cannot notice.

text.py          the directives and identifiers of any C++ file
declarations.py  what one header declares
indexing.py      reads that from all of torch/extension.h, into the `Index` of index.py
unnamed.py       when a header matters although nothing in it is named
choice.py        the headers that one unit needs
stubs.py         the files that stand in for the rest
"""
