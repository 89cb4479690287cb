"""Evaluating Spark DataFrames. Executors tally Arrow batches, and the driver adds the tallies up."""

from spanwise.integrations.spark.driver import evaluate

__all__ = ["evaluate"]
