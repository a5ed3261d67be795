import pytest

torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()
    torch.manual_seed(0)


@pytest.fixture
def compiled():
    """Compiles a function whole, in strict mode unless the options say otherwise."""

    def compile_(function, dynamic=False, **options):
        options = {"strict": True, **options}
        return torch.compile(
            function, backend="ge", fullgraph=True, dynamic=dynamic, options=options
        )

    return compile_


@pytest.fixture
def models(monkeypatch):
    """The arguments and the result of each `ge.compile` that the backend calls."""
    import ge._api

    made, original = [], ge._api.compile

    def recording(*arguments):
        made.append((arguments, model := original(*arguments)))
        return model

    monkeypatch.setattr(ge._api, "compile", recording)
    return made
