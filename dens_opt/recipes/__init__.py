"""One-line answers to common questions."""
