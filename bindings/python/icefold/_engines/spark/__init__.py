"""Spark: its sources, their stamps, the stored results, and what runs on the executors."""
