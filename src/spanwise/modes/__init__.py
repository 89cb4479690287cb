"""The modes by name, and those that compare values, links or attributes."""
