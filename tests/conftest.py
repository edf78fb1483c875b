import os
from pathlib import Path

import pytest

import shop
import sortal

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data sets, which lies beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the real data sets (../shared/data) are absent")
    return SHARED


@pytest.fixture(scope="session")
def purchases_model(shared, tmp_path_factory):
    """The path of a model trained on the real federal purchases. SORTAL_TEST_MODEL names one that is ready."""
    if ready := os.environ.get("SORTAL_TEST_MODEL"):
        return Path(ready)
    folder, path = shared / "purchases", tmp_path_factory.mktemp("purchases") / "purchases.sortal"
    inputs = {"taxonomy": folder / "taxonomy.csv", "catalogue": folder / "catalogue.parquet"}
    sortal.train(folder / "train.parquet", **inputs, group="buyer").save(path)
    return path


@pytest.fixture(scope="session")
def shop_model():
    """A small model of a ragged tree, trained on made-up rows."""
    return sortal.train(shop.rows(1500), taxonomy=shop.TAXONOMY)
