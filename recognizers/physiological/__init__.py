"""Stress from a wristband: skin conductance, the heart and skin temperature."""
