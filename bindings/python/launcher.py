#!python
"""Starts a wheel's icefold command, which lies in the package, without importing that."""

import os
import sys
from importlib.machinery import PathFinder

package = PathFinder.find_spec("icefold")
if package is None or package.origin is None:
    sys.exit("icefold: cannot find the Python package that holds the command")
os.execv(os.path.join(os.path.dirname(package.origin), "icefold"), sys.argv)
