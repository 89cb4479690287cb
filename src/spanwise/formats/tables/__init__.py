"""Rows and cells from every container, before any meaning is given to them."""
