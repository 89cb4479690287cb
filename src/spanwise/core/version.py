"""The release, and the version of what it writes."""

VERSION = "0.1.0"
SCHEMA = 1
