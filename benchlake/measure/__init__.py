"""Running commands, the environment, bisect and the built-in suite."""
