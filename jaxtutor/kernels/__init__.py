"""Functions of plain arrays. They import only JAX and chex, and the caller vmaps them."""
