"""A reader per file format. Each gives the cells as they lie, and leaves their meaning to `cells`."""
