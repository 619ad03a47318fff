"""What a night is: the records of its `collection`, and the `times` that bound it."""
