"""The controller service: the in-process controller behind HTTP and a WebSocket."""
