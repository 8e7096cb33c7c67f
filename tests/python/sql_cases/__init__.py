"""Tables and queries on which SQL is compared with DuckDB."""
