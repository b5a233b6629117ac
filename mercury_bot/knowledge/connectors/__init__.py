"""The connectors for a folder, a git repository and the curated wiki."""
