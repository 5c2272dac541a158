"""Methods that tell a survey's answer from the four weeks of behaviour before it."""
