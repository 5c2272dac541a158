"""Emotion from speech, and activity from other sounds. Sound becomes descriptors at ingest, and is never stored."""
