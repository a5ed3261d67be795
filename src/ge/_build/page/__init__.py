"""Renders the HTML page of `Model.explain`. Python makes the data, and `page.js` shows it."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template

from ge._build.page.report import make_report
from ge._build.request import Request
from ge._runtime.profile import Profile
from ge._runtime.variants import Code


def render_page(
    request: Request, code: Code, sizes: Mapping[str, int], profile: Profile | None
) -> str:
    page, style, script = (
        (files(__name__) / f"page.{suffix}").read_text("utf-8") for suffix in ("html", "css", "js")
    )
    # Escaping "<" stops a name in the model from closing the element that holds the data.
    data = json.dumps(make_report(request, code, sizes, profile)).replace("<", "\\u003c")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(page).substitute(style=style, script=script, digest=digest, data=data)
