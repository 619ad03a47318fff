"""Keeps the derived tables up to date: reads the lake, calls the analysis, writes the lake."""
