"""Learning a selector: recipes from tuned shapes, a tree among them, and mending its losses."""
