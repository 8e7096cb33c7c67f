"""Queries that must give what ibis gives on DuckDB, their data, and the comparison."""
