"""What `import mocobench` offers, for arrays as researchers have them."""
