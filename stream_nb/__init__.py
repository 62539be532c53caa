"""A naive Bayes classifier for live event streams."""
