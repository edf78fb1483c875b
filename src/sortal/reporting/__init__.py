"""Offline pages: one shell (`page`), its charts (`charts`), and a module with a template for each report."""
