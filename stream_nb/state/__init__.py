"""The commit log, kept in a folder or on a topic."""
