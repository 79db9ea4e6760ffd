"""Runs old scripts, without changing their files.

`script` starts one, and `importer` loads the modules that belong to it, in the dialect that `dialect` decides on.
A Python 2 file goes through `syntax`, which makes it parse, and `meaning`, which points the operations that Python 3
changed at `runtime`. It runs with the builtins of `namespace`. `dropped` restores lost names for both dialects.
"""
