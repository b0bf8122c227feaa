"""From a selection to C++, by running the templates' own Python on symbols.

`routines` says what is run. A `symbol` turns each operation into a term, which `algebra` simplifies
and guards by what `facts` knows. `exploring` takes every branch, for a `program` to print.
"""
