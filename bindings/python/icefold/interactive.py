"""`from icefold.interactive import *` sets up a notebook, as `ibis.interactive` does."""

import icefold

from . import _
from . import selectors as s

ibis = icefold
icefold.options.interactive = True

__all__ = ["_", "ibis", "icefold", "s"]
