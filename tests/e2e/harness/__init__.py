"""Runs the real hosts in scratch homes, against scripted APIs that keep every request."""
