"""Rooms from Wi-Fi, the magnetic field and motion."""
