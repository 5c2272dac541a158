"""Activity from the accelerometer and gyroscope of a phone, a watch or both."""
