"""The examples behind figures: errors and their causes, as lists and as the views of a page."""
