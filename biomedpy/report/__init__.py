"""Tables as text, figures and the HTML page."""
