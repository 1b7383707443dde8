"""A virtual X display, for the browser's own popups and prompts, which no page API can reach."""

import os
import subprocess
from contextlib import contextmanager

from PIL import ImageGrab

POPUP_BUTTON_COLOR = (15, 118, 110)


class Desktop:
    def __init__(self, display):
        self.environment = os.environ | {"DISPLAY": display}

    def press_key(self, key):
        subprocess.run(["xdotool", "key", key], env=self.environment, check=True)

    def take_screenshot(self):
        return ImageGrab.grab(xdisplay=self.environment["DISPLAY"])

    def is_popup_ready(self):
        """Return whether a large area has the colour of the popup's main button."""
        counts = self.take_screenshot().getcolors(maxcolors=1 << 20)
        return any(color == POPUP_BUTTON_COLOR and count > 5000 for count, color in counts)


@contextmanager
def run_desktop():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Desktop(f":{server.stdout.readline().strip()}")
        finally:
            server.terminate()
