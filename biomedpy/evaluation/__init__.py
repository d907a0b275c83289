"""How good one set of predictions is: a fitted model's, a validation's or a marker's."""
