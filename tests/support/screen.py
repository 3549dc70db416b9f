"""Using the review screen from a test."""


def key(page, *keys):
    """Press keys as someone who reads the screen before each."""
    for name in keys:
        page.wait_for_selector("body[data-state=ready]")
        page.keyboard.press(name)
