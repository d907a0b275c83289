"""Where the header and the table lie among a file's cells."""
