"""The set mode: each document's distinct values, wherever they stand."""
