"""Jobs and what makes them: admission, search, commands, history and logs."""
