"""The privacy audit: what recordings give away about people, what removes it, and a release without it."""
