"""What phones, loggers and their apps export."""
