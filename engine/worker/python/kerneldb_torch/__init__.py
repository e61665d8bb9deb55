"""Two processes: the worker, which holds a module, and the reference, which never does."""
