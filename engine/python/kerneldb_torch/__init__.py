"""Two processes: the worker, which holds a candidate, and the reference, which never does."""
