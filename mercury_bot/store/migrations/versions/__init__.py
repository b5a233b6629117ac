"""One migration for each schema revision. Never edit a released one."""
