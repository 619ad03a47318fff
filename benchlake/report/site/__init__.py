"""The static site. It needs no server: `index.html` holds the overview and opens every other view."""
