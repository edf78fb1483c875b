"""Compares what was paid for the same product."""

from sortal.pricing.comparison import MIN_COMPARABLES, NO_MONTH, PriceComparison, Purchases
from sortal.pricing.packs import read_packs
from sortal.pricing.products import find_products

__all__ = ["MIN_COMPARABLES", "NO_MONTH", "PriceComparison", "Purchases", "find_products", "read_packs"]
