"""What RViz shows, and its configuration."""
