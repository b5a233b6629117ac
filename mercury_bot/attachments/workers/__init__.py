"""What runs in processes of their own. The server imports none of it."""
