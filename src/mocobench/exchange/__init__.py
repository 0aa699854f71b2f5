"""Cases out to other labs, their results back in, and runs joined into one table."""
