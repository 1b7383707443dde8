import os
import subprocess

import pytest
import yaml

from tests.support.programs import ROOT


@pytest.mark.parametrize("suffix", ["", "/", "//"])
def test_the_proxy_gets_an_address_without_a_path(suffix, tmp_path):
    caddy = tmp_path / "caddy"
    caddy.write_text('#!/bin/sh\necho "$@"\n')
    caddy.chmod(0o700)
    proxy = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["proxy"]
    assert "TAGSITE_URL" in proxy["environment"]
    output = subprocess.check_output(
        [argument.replace("$$", "$") for argument in proxy["command"]],  # compose's escape
        env={"PATH": f"{tmp_path}:{os.defpath}", "TAGSITE_URL": f"https://example.org{suffix}"},
        text=True,
    )
    assert output == "reverse-proxy --from https://example.org --to web:8000\n"
