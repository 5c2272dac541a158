"""Activity from the skeletons of a depth camera."""
