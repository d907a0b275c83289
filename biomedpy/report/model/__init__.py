"""What `fit`, `ensemble` and `explain` say of a model."""
