"""The static site.

`files` publishes it, and `front` is its first page, with `cards`. `catalogue`, `history`, `curves`,
`comparisons` and `tabs` write the data that the scripts in `static/` show. `archive` keeps earlier summaries.
"""
