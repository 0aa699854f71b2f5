"""Finding, reading, running and checking method and metric files."""
