"""A turn that has been read: the public `Turn`, its reply, and its stored form."""
