"""Offline pages: one shell (`page.py`, `templates/`), its charts (`charts.py`), and a folder for each page."""
