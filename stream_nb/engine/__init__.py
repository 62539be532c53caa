"""Events in, predictions out, late labels joined. No network, and no clock of its own."""
