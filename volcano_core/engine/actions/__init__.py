"""What a turn may do: admit a gang to its queue, place it, or evict for it."""
