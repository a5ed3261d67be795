"""`torch.compile(model, backend="ge")`, which finds `compile_module` by its entry point."""

import ge.frontends.torch  # noqa: F401  (its error names the extra if PyTorch is missing)
from ge.torch_backend.backend import compile_module
from ge.torch_backend.fallback import FallbackWarning

__all__ = ["FallbackWarning", "compile_module"]
