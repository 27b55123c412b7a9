"""What the writers of a relay share. Only a relay imports them."""
