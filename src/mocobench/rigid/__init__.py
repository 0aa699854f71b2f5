"""Model-based reconstruction: an image, and the rigid poses that explain its k-space."""
