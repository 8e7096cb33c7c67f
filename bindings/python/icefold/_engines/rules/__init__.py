"""The rules for scalar functions, a file for each family. Importing one registers its rules.

A rule gives a value with Icefold's meaning, or refuses. A function without a rule is refused.
"""

from . import lists, logic, numbers, text, times

__all__ = ["lists", "logic", "numbers", "text", "times"]
