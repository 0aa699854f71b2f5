"""One reader for each file format, behind one interface."""
