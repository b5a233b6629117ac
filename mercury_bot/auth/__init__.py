"""Bearer tokens, web sign-ins and people's logins to other services. Start with `bearer_tokens.py`."""
