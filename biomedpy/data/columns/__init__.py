"""What each column is: the label, the patient, the site, a number, a category, or of no use."""
