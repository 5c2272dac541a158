"""Activity from skeletons, emotion from action units, and location from encoded frames. No picture is stored."""
