"""TPC-H's 22 queries with their validation parameters, once for each engine."""
