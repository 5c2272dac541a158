"""Emotion from speech. Sound becomes descriptors at ingest, and is never stored."""
