"""Evaluating Spark DataFrames. Executors tally Arrow batches, and the driver adds them up."""

from spanwise.integrations.spark.driver import evaluate

__all__ = ["evaluate"]
