import numpy as np
import pytest

import pytest_modelcheck as mc


def test_rows_without_a_value_show_nothing_about_batches(refused):
    refused(lambda: (mc.Model(lambda x: x * np.nan, x=(0, 1)), mc.elementwise("x")), "finite output")


@pytest.mark.parametrize("domain", [(0, 100), mc.array(6, (0, 100))])
def test_elementwise(domain, passes, fails):
    passes(mc.Model(lambda spend: np.tanh(spend / 50), spend=domain), mc.elementwise("spend"))
    scaled_by_batch = mc.Model(lambda spend: np.tanh(spend / (1 + np.max(spend))), spend=domain)
    fails(scaled_by_batch, mc.elementwise("spend"), "depends on the rest of the batch")
