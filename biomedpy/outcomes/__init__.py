"""What is predicted, the predictions of it, and the metrics that judge them."""
