"""The methods that need PyTorch. They share one training loop."""
