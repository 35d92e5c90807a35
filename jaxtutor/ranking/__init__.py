"""The ranking study's protocol and metrics, and a planted graph on which to try probes."""
