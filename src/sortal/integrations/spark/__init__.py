"""Classify, evaluate, train on and audit a Spark DataFrame, with the batch functions that one machine uses."""

from typing import TYPE_CHECKING

from sortal.errors import need

if not TYPE_CHECKING:
    need("pyspark", "spark")

from sortal.integrations.spark.auditing import audit
from sortal.integrations.spark.scoring import classify, evaluate
from sortal.integrations.spark.training import train

__all__ = ["audit", "classify", "evaluate", "train"]
