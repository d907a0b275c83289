"""Tables that a model or a score is applied to, as opposed to trained on."""
