"""What `validate` prints, draws and saves."""
