"""What a graph is made of, and how to walk, copy and rewrite one."""
