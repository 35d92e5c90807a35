"""One module for each family of formats. Each ends in the pipeline of `assemble`."""
