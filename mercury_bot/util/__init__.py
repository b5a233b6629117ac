"""General helpers, which know nothing of the rest of Mercury."""
