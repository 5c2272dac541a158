"""The methods of `Study`, a module for each subject."""
