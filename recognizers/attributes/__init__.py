"""What is used to infer attributes of people and recordings. Only the privacy audit runs it."""
