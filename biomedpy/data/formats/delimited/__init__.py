"""CSV and its relatives: cells split by commas, semicolons, tabs, bars or spaces."""
