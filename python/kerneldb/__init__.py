"""Checks, times and records compute kernels. This is a thin client of the `kerneldb` program.

with Evaluator(problem="19_ReLU.py", against="torch-eager") as evaluator:
    (result,) = evaluator.evaluate(source)
print(result["status"], result["speedup"])
"""

from kerneldb.evaluator import Evaluator
from kerneldb.program import Error, query
from kerneldb.results import Diagnostic, Mismatch, Result

__all__ = ["Diagnostic", "Error", "Evaluator", "Mismatch", "Result", "query"]
