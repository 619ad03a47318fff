"""fio. `json` makes results of its reports, `text` gives them the same shape, and `clones` adds a job up."""
