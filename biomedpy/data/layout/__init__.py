"""Where the header and the table lie among a file's cells. `extent.find_table` calls the other modules in turn."""
