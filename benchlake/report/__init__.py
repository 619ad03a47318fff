"""Terminal, Markdown and site output."""
