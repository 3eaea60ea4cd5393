import torch

from fewshot.engine.amd import fastest_exact_products


def test_products_keep_the_precision_of_float32_and_torch_its_setting():
    left, right = torch.randn(8, 245, 576), torch.randn(8, 576, 64)
    exact, plain = left.double() @ right.double(), left @ right
    with fastest_exact_products():
        fast = left @ right
    rounded = left.bfloat16().float() @ right.bfloat16().float()
    assert (fast - exact).norm() < (rounded - exact).norm() / 1000
    assert torch.equal(left @ right, plain)
