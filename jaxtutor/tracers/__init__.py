"""Student models that predict the next answer from earlier ones."""
