"""The scheduler's decisions. `engine.Engine` is the way in, and `turns` is what happens to each gang."""
