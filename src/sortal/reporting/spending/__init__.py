"""The report of what was bought: rows and money, added up by taxonomy node.

`scan.py` reads the table once. `rows.py` places each row at a node, or sets it aside. `cells.py` adds rows up, for
`summary.py` (the headline figures), `table.py` (the table of totals), `estimates.py` and `page.py`.
"""
