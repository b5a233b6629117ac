"""Credentials: bearer tokens, sign-ins to the web app, and people's logins to other services."""
