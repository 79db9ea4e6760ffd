"""From a user's graph to a table of kernel calls: rewrite, fuse, lower, plan memory, run."""
