"""The live service: packets in, notifications and query answers out."""
