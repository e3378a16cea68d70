"""One image, from its file to the model's input."""
