"""What a server gives its operator: logs, probes, metrics, and a stop that lets work finish."""
