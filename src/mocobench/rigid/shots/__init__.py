"""Scans whose shots hold many lines each, as a turbo spin echo's do."""
