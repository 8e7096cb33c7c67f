"""The modules that ibis programs import from `ibis.expr`."""
