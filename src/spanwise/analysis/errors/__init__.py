"""Errors: their causes, their cost, and examples of them."""
