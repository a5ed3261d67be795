"""Whole models and fusion kernels, as PyTorch modules."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

Built = tuple[nn.Module, tuple[Tensor, ...]]


@dataclass(frozen=True)
class Workload:
    """`build` gives a module and its inputs; `hub_onnx` names a published export to use."""

    name: str
    group: str
    build: Callable[[], Built]
    hub_onnx: tuple[str, str] | None = None


class Wrapped(nn.Module):
    """A function of tensors as a module, with an optional inner module as first argument."""

    def __init__(self, function: Callable[..., Any], inner: nn.Module | None = None) -> None:
        super().__init__()
        self.function, self.inner = function, inner

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs) if self.inner is None else self.function(self.inner, *inputs)


def pretrained(kind: str, repo: str) -> nn.Module:
    import transformers

    return getattr(transformers, kind).from_pretrained(repo, dtype=torch.float32)


def tokens(length: int, batch: int = 1) -> Tensor:
    return torch.randint(1000, 20000, (batch, length))


def kernel(name: str, function: Callable[..., Any], *shapes: tuple[int, ...]) -> Workload:
    return Workload(name, "fusion", lambda: (Wrapped(function), tuple(map(torch.randn, shapes))))


def minilm(length: int) -> Workload:
    def build() -> Built:
        inner = pretrained("AutoModel", "sentence-transformers/all-MiniLM-L6-v2")
        ids = tokens(length)
        module = Wrapped(lambda m, i, a, t: m(i, attention_mask=a, token_type_ids=t)[0], inner)
        return module, (ids, torch.ones_like(ids), torch.zeros_like(ids))

    published = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    return Workload(f"minilm_{length}", "models", build, published)


def resnet50() -> Built:
    inner = pretrained("AutoModelForImageClassification", "microsoft/resnet-50")
    return Wrapped(lambda m, x: m(x).logits, inner), (torch.randn(1, 3, 224, 224),)


def vit() -> Built:
    inner = pretrained("AutoModelForImageClassification", "google/vit-base-patch16-224")
    return Wrapped(lambda m, x: m(x).logits, inner), (torch.randn(1, 3, 224, 224),)


def distilgpt2() -> Built:
    inner = pretrained("AutoModelForCausalLM", "distilbert/distilgpt2")
    return Wrapped(lambda m, i: m(i, use_cache=False).logits, inner), (tokens(64),)


class InvertedResidual(nn.Module):
    def __init__(self, wide_in: int, wide_out: int, stride: int, expand: int) -> None:
        super().__init__()
        hidden = wide_in * expand
        self.skip = stride == 1 and wide_in == wide_out
        widen = [nn.Conv2d(wide_in, hidden, 1), nn.ReLU6()] if expand > 1 else []
        depthwise = [nn.Conv2d(hidden, hidden, 3, stride, 1, groups=hidden), nn.ReLU6()]
        self.body = nn.Sequential(*widen, *depthwise, nn.Conv2d(hidden, wide_out, 1))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x) if self.skip else self.body(x)


def mobilenet_v2() -> Built:
    """MobileNetV2's layers with random weights, scaled so that the input reaches the output."""
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)]
    stages += [(6, 160, 3, 2), (6, 320, 1, 1)]
    layers: list[nn.Module] = [nn.Conv2d(3, 32, 3, 2, 1), nn.ReLU6()]
    width = 32
    for expand, out, repeats, stride in stages:
        for index in range(repeats):
            layers.append(InvertedResidual(width, out, 1 if index else stride, expand))
            width = out
    layers += [nn.Conv2d(width, 1280, 1), nn.ReLU6(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    module = nn.Sequential(*layers, nn.Linear(1280, 1000))
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    return module, (torch.randn(1, 3, 224, 224),)


class Recommender(nn.Module):
    """26 embedding tables, four gated experts and a tower: many small independent operators."""

    def __init__(self) -> None:
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(5000, 16) for _ in range(26))
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(429, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU())
            for _ in range(4)
        )
        self.gate = nn.Linear(429, 4)
        self.tower = nn.Sequential(nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, 1), nn.Sigmoid())

    def forward(self, dense: Tensor, sparse: Tensor) -> Tensor:
        looked_up = [table(sparse[:, i]) for i, table in enumerate(self.tables)]
        x = torch.cat([torch.log1p(dense.abs()), *looked_up], dim=1)
        experts = torch.stack([expert(x) for expert in self.experts], dim=1)
        return self.tower((self.gate(x).softmax(-1)[..., None] * experts).sum(1))


def recommender() -> Built:
    return Recommender(), (torch.randn(16, 13), torch.randint(0, 5000, (16, 26)))


def tiny_mlp() -> Built:
    layers = nn.Linear(32, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 8)
    return nn.Sequential(*layers), (torch.randn(1, 32),)


def bias_gelu(x: Tensor, bias: Tensor) -> Tensor:
    y = x + bias
    return 0.5 * y * (1 + torch.tanh(0.7978845608 * (y + 0.044715 * y * y * y)))


def add_layer_norm(x: Tensor, skip: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    y = x + skip
    centred = y - y.mean(-1, keepdim=True)
    return centred / torch.sqrt((centred * centred).mean(-1, keepdim=True) + 1e-5) * gain + bias


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    return torch.where(mask > -1, scores * 0.125, -1e4).softmax(-1)


def rms_norm_rope(x: Tensor, gain: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    y = x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * gain
    return y * cos + torch.cat([-y[..., 32:], y[..., :32]], -1) * sin


def adam_step(weight: Tensor, grad: Tensor, mean: Tensor, root: Tensor) -> tuple[Tensor, ...]:
    mean = 0.9 * mean + 0.1 * grad
    square = 0.999 * root * root + 0.001 * grad * grad
    return weight - 1e-3 * mean / (torch.sqrt(square) + 1e-3), mean, square


def compare_cast_sum(a: Tensor, b: Tensor) -> Tensor:
    return ((a >= b).float() * a).sum(0)


def transpose_sub_abs(a: Tensor, b: Tensor) -> Tensor:
    return (a.transpose(1, 2) - b).abs()


def matmul_square_reduce(a: Tensor, b: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return (((a @ b).square() * scale).sum(1, keepdim=True) + shift).abs()


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return (q @ k.transpose(-1, -2) * 0.125).softmax(-1) @ v


WORKLOADS = [
    minilm(128),
    minilm(16),
    Workload("resnet50", "models", resnet50),
    Workload("mobilenet_v2", "models", mobilenet_v2),
    Workload("vit_base", "models", vit),
    Workload("distilgpt2_64", "models", distilgpt2),
    Workload("recommender", "small", recommender),
    Workload("tiny_mlp", "small", tiny_mlp),
    kernel("bias_gelu", bias_gelu, (512, 3072), (3072,)),
    kernel("add_layer_norm", add_layer_norm, (1024, 768), (1024, 768), (768,), (768,)),
    kernel("masked_softmax", masked_softmax, (12, 384, 384), (1, 384, 384)),
    kernel("rms_norm_rope", rms_norm_rope, (16, 512, 64), (64,), (512, 64), (512, 64)),
    kernel("adam_step", adam_step, *[(1_000_003,)] * 4),
    kernel("compare_cast_sum", compare_cast_sum, (2048, 1000), (2048, 1000)),
    kernel("transpose_sub_abs", transpose_sub_abs, (8, 384, 500), (8, 500, 384)),
    kernel(
        "matmul_square_reduce", matmul_square_reduce, (1024, 64), (64, 1024), (1024,), (1024, 1)
    ),
    kernel("attention", attention, *[(8, 1024, 64)] * 3),
]
