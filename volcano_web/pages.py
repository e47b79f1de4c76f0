"""The page that loads the front end, which takes over from there."""

import json

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

_ENTRY = "src/main.tsx"
# Mantine sets its theme with inline styles; scripts come only from here.
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'"


@require_safe
@never_cache
@login_required
def shell(request: HttpRequest) -> HttpResponse:
    try:
        entry = json.loads((settings.FRONTEND_BUILD / ".vite/manifest.json").read_bytes())[_ENTRY]
    except FileNotFoundError:
        message = "The dashboard has not been built: run `make install`, and start again."
        return HttpResponse(message, content_type="text/plain", status=503)
    response = render(request, "shell.html", {"script": entry["file"], "stylesheets": entry.get("css", [])})
    response["Content-Security-Policy"] = _POLICY
    return response
