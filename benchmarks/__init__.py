"""Speed and accuracy, measured beside the peers."""
