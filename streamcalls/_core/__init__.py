"""What every turn needs: its values, the framing of a body, the JSON scanner, and the one builder."""
