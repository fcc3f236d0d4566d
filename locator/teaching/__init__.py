"""Teaching a detector from the map: weak labels, training on them, and PanorAMS' files."""
