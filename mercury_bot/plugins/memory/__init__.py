"""The model's memory tools, and what Mercury's own code offers to do with memory."""
