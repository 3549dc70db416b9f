"""The demo: a small catalog of common tests, and made-up sites that use them."""
