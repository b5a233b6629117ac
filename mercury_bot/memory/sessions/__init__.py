"""Sessions: the active stretches of a conversation, and what is written when one ends."""
