"""What `roc` prints and draws."""
