"""The `scheduler` component: feeds the engine, and carries out its decisions."""
