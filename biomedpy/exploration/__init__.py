"""The exploration file: its schema, its readers and its expansion into trials."""
